use std::io::Read;

use flate2::{Compression, read::GzEncoder};
use proptest::test_runner::{Config, RngSeed};

use super::*;

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}

fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header
}

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        archive
            .append_data(&mut header(text.len() as u64), name, text.as_bytes())
            .unwrap();
    }
    archive.into_inner().unwrap()
}

pub(crate) fn paper(preamble: &str, body: &str) -> String {
    format!(
        "\\documentclass{{article}}\n{preamble}\n{BEGIN}\n{body}\n{}\n{END}\n",
        "Prose. ".repeat(40)
    )
}

fn text_of(download: &[u8]) -> Result<String, &'static str> {
    flatten(download).map(|content| match content {
        Content::Text(text) => text,
        Content::Pdf(_) => "a PDF".into(),
    })
}

#[test]
fn the_parts_of_a_paper_become_one_document() {
    let long = format!("{}/method", "folder".repeat(20));
    let body = format!(
        "\\input{{./Intro}} \\include{{{long}.tex}} \\input parts/a\n\\subfile{{b}} \\input{{/etc/gone}}\n\
         %\\input{{draft}}\n\\includegraphics{{intro}} \\bibliography{{refs}}"
    );
    let archive = tar(&[
        (
            "src/paper.tex",
            &paper(r"\usepackage{amsmath, own,venue}", &body),
        ),
        ("src/own.sty", r"\newcommand{\loss}{L}"),
        ("src/venue.sty", r"\def\@maketitle{\@author}"),
        ("src/intro.tex", "\u{feff}One\r\nTwo"),
        (&format!("src/{long}.tex"), "Method"),
        ("src/parts/a.tex", r"\subimport{deep/}{c}"),
        ("src/parts/deep/c.tex", "Imported"),
        (
            "src/b.tex",
            &format!("\\documentclass{{subfiles}}{BEGIN}Part{END}"),
        ),
        ("src/draft.tex", "Draft"),
        ("src/paper.bbl", "References"),
    ]);
    let body =
        "One\nTwo Method Imported\nPart \\input{/etc/gone}\n\\includegraphics{intro} References";
    let expected = paper(
        "\\usepackage{amsmath, own,venue}\n\\newcommand{\\loss}{L}",
        body,
    );
    assert_eq!(text_of(&gzip(&archive)).unwrap(), expected);
}

#[test]
fn the_main_file_is_the_declared_one_or_else_the_likeliest() {
    let with_abstract = |text: &str| paper("", &format!(r"\begin{{abstract}}{text}"));
    let (main, template) = (
        with_abstract("Ours"),
        with_abstract(&"Instructions ".repeat(99)),
    );
    let appendix = paper("", &"Proofs ".repeat(999));
    let mut files = vec![
        ("a.tex", &*appendix),
        ("b.tex", &main),
        ("c_template.tex", &template),
    ];
    assert_eq!(text_of(&tar(&files)).unwrap(), main);
    files.push((
        "00README.json",
        r#"{"sources": [{"usage": "toplevel", "filename": "A.tex"}]}"#,
    ));
    assert_eq!(text_of(&tar(&files)).unwrap(), appendix);
}

#[test]
fn a_source_is_sniffed() {
    let latin1: Vec<u8> = paper("", "Gödel").chars().map(|c| c as u8).collect();
    assert_eq!(text_of(&gzip(&latin1)).unwrap(), paper("", "Gödel"));
    for pdf in [b"%PDF-1.5\0".to_vec(), gzip(b"%PDF-1.5\0")] {
        assert_eq!(text_of(&pdf).unwrap(), "a PDF");
    }
    let whole = gzip(&tar(&[("a.tex", &paper("", ""))]));
    let wrapper = paper("", r"\includepdf{a.pdf}");
    for useless in [
        &b""[..],
        b"%!PS-Adobe",
        &[0; 2000],
        &whole[..whole.len() / 2],
        wrapper.as_bytes(),
    ] {
        assert!(text_of(useless).is_err());
    }
}

#[test]
fn comments_go_and_percent_signs_stay() {
    for (source, kept) in [
        ("a % b\n  % c\nd", "a \nd"),
        (r"5\% \\% gone", r"5\% \\"),
        ("\\begin{comment}a\\end{comment}b", "b"),
        ("a\n\\iffalse b \\ifx c \\fi $d \\iff e$ \\fi f", "a\n f"),
        ("\\iffalse a \\else b \\fi", "\\iftrue b \\fi"),
        ("a\n\\end{document}\nnotes", "a\n\\end{document}\n"),
    ] {
        assert_eq!(comments::strip(source), kept);
    }
    for untouched in [
        r"\url{https://a.test/%20} \verb|%| b",
        "\\begin{lstlisting}\na % b\n\\end{document}\n\\end{lstlisting} c",
        "\\let\\ifa\\iffalse b \\ifa c \\fi",
        "\\iffalse never closed",
    ] {
        assert_eq!(comments::strip(untouched), untouched);
    }
}

#[test]
fn cycles_and_inclusion_bombs_end() {
    let cycle = tar(&[
        ("a.tex", &paper("", r"\input{b}")),
        ("b.tex", r"B \input{a} \input{b}"),
    ]);
    assert_eq!(
        text_of(&cycle).unwrap(),
        paper("", r"B \input{a} \input{b}")
    );
    for leaf in [String::new(), "a".repeat(20_000)] {
        let mut files = vec![
            ("main.tex".into(), paper("", r"\input{0}")),
            ("9.tex".into(), leaf),
        ];
        files.extend((0..9).map(|n| {
            (
                format!("{n}.tex"),
                format!(r"\input{{{}}}", n + 1).repeat(20),
            )
        }));
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .collect();
        assert!(text_of(&tar(&files)).unwrap().len() < crate::MAX_TEXT_BYTES + 100);
    }
}

#[test]
fn archive_bombs_are_refused() {
    // Gzip members may follow each other, which makes a large bomb cheap to build.
    let zeros = gzip(&vec![0; 1 << 20]).repeat(300);
    for (name, kind) in [
        ("figure.png", tar::EntryType::Regular),
        ("name", tar::EntryType::GNULongName),
    ] {
        let mut header = header(1 << 40);
        header.set_path(name).unwrap();
        header.set_entry_type(kind);
        header.set_cksum();
        let bomb = [gzip(header.as_bytes()), zeros.clone()].concat();
        assert_eq!(text_of(&bomb), Err("it unpacks to too much"));
    }
    assert_eq!(
        text_of(&gzip(&[b'a'; 1 << 16]).repeat(100)),
        Err("it unpacks to too much")
    );
    assert_eq!(
        text_of(&tar(&vec![("a.png", ""); 10_001])),
        Err("it unpacks to too much")
    );
}

proptest::proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn broken_tex_never_loses_the_text_before_it(
        soup in r"(\\(input|iffalse|fi|else|verb|url|usepackage|(begin|end)\{(comment|verbatim|document)\})|\{main\}|[{}%|\\é \n]){0,30}",
    ) {
        let start = paper("", "").replace(END, "");
        assert!(text_of(format!("{start}{soup}").as_bytes()).unwrap().starts_with(&start));
    }
}
