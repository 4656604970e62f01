use outrider_paper::Paper;

/// The paper with each text on one line, and of a bounded length. arXiv's own limit on an abstract is 1,920.
pub fn tidy(mut paper: Paper) -> Paper {
    for (text, max_chars) in [
        (&mut paper.title, 1_000),
        (&mut paper.r#abstract, 10_000),
        (&mut paper.authors, 1_000),
        (&mut paper.comments, 2_000),
    ] {
        *text = one_line(text, max_chars);
    }
    let named = std::mem::take(&mut paper.categories);
    for category in named.iter().take(20).map(|name| one_line(name, 30)) {
        if !category.is_empty() && !paper.categories.contains(&category) {
            paper.categories.push(category);
        }
    }
    paper
}

pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(max_chars).collect();
    let mut line = words.join(" ");
    if line.len() > max_chars {
        line = line.chars().take(max_chars).collect();
    }
    line
}
