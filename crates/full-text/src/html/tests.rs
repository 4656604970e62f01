use proptest::test_runner::{Config, RngSeed};

use super::to_markdown;

fn convert(body: &str) -> Result<String, &'static str> {
    let page = format!(
        r#"<html><head><script>let a = "<article class='ltx_document'>";</script></head>
        <nav>Contents</nav><p>License</p><article class="ltx_document">{body}</article><footer>Report</footer>"#
    );
    to_markdown(page.as_bytes()).map(|text| crate::tidy(&text))
}

fn math(latex: &str) -> String {
    format!(
        r#"<math alttext="{latex}"><semantics><mi>glyph</mi><annotation>copy</annotation></semantics></math>"#
    )
}

#[test]
fn prose_keeps_its_structure_and_loses_the_chrome() {
    let body = format!(
        r##"<h2><span class="ltx_tag">2 </span>The
          Method</h2><button>Report issue</button>
        <p>If {} &amp; 10<sup>3</sup> <cite>[<a href="#bib1">4</a>]</cite><span class="ltx_note"><sup
        class="ltx_note_mark">1</sup><span>See <a href="https://a.test/b">the code</a>.</span></span></p>
        <ol><li class="ltx_item"> <span class="ltx_tag ltx_tag_item">1.</span> <div><p>Sort</p><ul>
        <li><span class="ltx_tag_item">•</span><p>stably</p></li></ul></div></li></ol>
        <figure><img src="x.png"><figcaption>Figure 1: A plot.</figcaption></figure>
        <svg><g><path d="M0"/><foreignObject><span>A boxed prompt</span></foreignObject></g></svg>"##,
        math("a&lt;\\beta%\n_1"),
    );
    assert_eq!(
        convert(&body).unwrap(),
        "## 2 The Method\n\nIf $a<\\beta_1$ & 10^{3} [4] [note: See [the code](https://a.test/b).]\n\n\
         - 1. Sort\n\n  - stably\n\nFigure 1: A plot.\n\nA boxed prompt"
    );
}

#[test]
fn equations_keep_their_numbers() {
    let cell = |latex| format!(r#"<td class="ltx_td ltx_eqn_cell">{}</td>"#, math(latex));
    let number = |n, rows| {
        format!(r#"<td rowspan="{rows}" class="ltx_eqn_cell ltx_eqn_eqno"><span>({n})</span></td>"#)
    };
    let rows = [
        cell(r"\displaystyle a") + &cell(r"\displaystyle=b") + &number("1", 2),
        cell("+c"),
        r#"<td class="ltx_eqn_cell" colspan="5">and so</td>"#.into(),
        number("2a", 1) + &cell("d") + "<td>if odd</td>",
        cell("e"),
    ];
    let body = format!(
        r#"<table class="ltx_equationgroup ltx_eqn_table"><tbody><tr>{}</tr></tbody></table>"#,
        rows.join("</tr><tr>")
    );
    let expected = [
        r"$$a =b \\ +c \tag{1}$$",
        "and so",
        r"$$d \text{if odd} \tag{2a}$$",
        "$$e$$",
    ];
    assert_eq!(convert(&body).unwrap(), expected.join("\n\n"));
}

#[test]
fn values_stay_under_their_headings() {
    let body = r#"<table><tr><th rowspan="2">Model</th><th colspan="2">Score</th></tr>
        <tr><td>dev</td><td>test</td></tr>
        <tr><td><table><tr><td>Our</td></tr><tr><td>own</td></tr></table></td><td>1</td><td>2</td></tr></table>"#;
    let expected = "| Model | Score |  |\n|---|---|---|\n|  | dev | test |\n| Our own | 1 | 2 |";
    assert_eq!(convert(body).unwrap(), expected);
}

#[test]
fn algorithms_and_code_keep_their_indentation() {
    let line = |n, text: &str| {
        format!(
            "<div class=\"ltx_listingline\">\n  <span class=\"ltx_tag_listingline\">{n}:</span>\n  {text}\n</div>\n"
        )
    };
    let body = format!(
        r#"<div class="ltx_listing"><div class="ltx_listing_data"><a href="data:,a">⬇</a></div>{}{}{}</div><pre>if a:{}</pre>"#,
        line(1, "<span>for</span> all <span>do</span>"),
        line(2, &format!("\u{2003}{}", math("x"))),
        line(3, r#"<span class="ltx_text ltx_lst_space">    </span>y"#),
        "\n  b",
    );
    let expected = "```\n1: for all do\n2:   $x$\n3:     y\n```\n\n```\nif a:\n  b\n```";
    assert_eq!(convert(&body).unwrap(), expected);
}

#[test]
fn a_broken_conversion_is_refused() {
    assert!(to_markdown(b"<p>No HTML for this paper</p>").is_err());
    assert!(to_markdown(br#"<article class="ltx_document"><p>Half of"#).is_err());
    assert!(convert(r"<p>\@@numbered@section section</p>").is_err());
    let errors = |count| convert(&r#"<span class="ltx_ERROR undefined">\a</span>"#.repeat(count));
    assert!(errors(100).is_ok() && errors(101).is_err());
}

#[test]
fn depth_and_spans_are_bounded() {
    assert_eq!(
        convert(&"<div>".repeat(100_000)),
        Err("it is nested too deeply")
    );
    assert_eq!(
        convert(&format!("<pre>{}", "\n".repeat(300_000))),
        Err("it has too many elements")
    );
    assert!(
        convert(&format!("{}a", "<table><tr><td><sup>".repeat(24)))
            .unwrap()
            .contains('a')
    );
    let wide =
        r#"<tr><td colspan="18446744073709551615" rowspan="18446744073709551615">a</td></tr>"#;
    let text = convert(&format!("<table>{}</table>", wide.repeat(6_000))).unwrap();
    assert!(text.ends_with(crate::CUT) && text.len() < crate::MAX_TEXT_BYTES + 100);
}

proptest::proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn tag_soup_never_loses_the_text_before_it(
        soup in r#"(</?(p|li|td|tr|table|math|pre|sup|h2|br|a)( class="ltx_(eqn_table|eqn_eqno|note|listing|tag_item)")?( (row|col)span=[0-9])?( alttext=é)?/?>|é|&#0;| ){0,40}"#,
    ) {
        assert!(convert(&format!("<p>First</p>{soup}")).unwrap().starts_with("First"));
    }
}
