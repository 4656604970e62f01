//! What an element means. Classes decide first, as LaTeXML may write any of them as a `span`.

use std::sync::LazyLock;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Role {
    Document,
    Hidden,
    Inline,
    Block,
    Heading(usize),
    Item,
    /// An item's bullet or number.
    Label,
    Break,
    Link(String),
    /// A footnote, or text that is raised or lowered: it goes between these two marks.
    Wrapped(&'static str, &'static str),
    /// A macro that LaTeXML did not know.
    Error,
    Math {
        latex: String,
        display: bool,
    },
    Equations,
    EquationNumber {
        rows: usize,
    },
    Table,
    Row,
    Cell {
        columns: usize,
        rows: usize,
    },
    Listing,
    /// Text whose spaces and line breaks count.
    Verbatim,
}

/// A start tag, with the attributes that matter.
#[derive(Default)]
pub(super) struct Tag {
    pub name: String,
    pub class: String,
    pub href: String,
    pub alttext: String,
    pub display: String,
    pub colspan: String,
    pub rowspan: String,
}

/// The elements that are followed. Others, such as the shapes of a drawing, only pass on their text.
const FOLLOWED: &str = "span math td div p a tr th li br sup sub section article table figure \
    figcaption h1 h2 h3 h4 h5 h6 ul ol dt dd blockquote pre foreignobject annotation-xml \
    annotation nav button script style dialog title desc";

pub(super) fn followed(name: &[u8]) -> Option<usize> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| FOLLOWED.split(' ').collect());
    NAMES
        .iter()
        .position(|followed| followed.as_bytes() == name)
}

impl Tag {
    pub fn role(self) -> Role {
        let span = |attribute: &str, class_prefix| {
            let in_class = || {
                self.class
                    .split(' ')
                    .find_map(|class| class.strip_prefix(class_prefix)?.parse().ok())
            };
            attribute.parse().ok().or_else(in_class).unwrap_or(1).max(1)
        };
        let rows = span(&self.rowspan, "ltx_rowspan_");
        let cell = Role::Cell {
            columns: span(&self.colspan, "ltx_colspan_"),
            rows,
        };
        if self.class.split(' ').any(|class| class == "ltx_eqn_eqno") {
            return Role::EquationNumber { rows };
        }
        let by_class = self.class.split(' ').find_map(|class| {
            Some(match class {
                "ltx_document" => Role::Document,
                "ltx_listing_data" | "ltx_note_mark" | "ltx_tag_note" | "ltx_note_type"
                | "ltx_TOC" | "ltx_bib_cited" | "ltx_phantom" | "ltx_rdf" => Role::Hidden,
                "ltx_note" => Role::Wrapped(" [note: ", "]"),
                "ltx_tag_listingline" => Role::Wrapped("", " "),
                "ltx_ERROR" => Role::Error,
                "ltx_eqn_table" => Role::Equations,
                "ltx_tabular" => Role::Table,
                "ltx_tr" | "ltx_eqn_row" => Role::Row,
                "ltx_td" | "ltx_eqn_cell" => cell.clone(),
                "ltx_listing" => Role::Listing,
                "ltx_lst_space" => Role::Verbatim,
                "ltx_tag_item" => Role::Label,
                "ltx_item" => Role::Item,
                "ltx_p" | "ltx_caption" | "ltx_listingline" => Role::Block,
                _ => return None,
            })
        });
        by_class.unwrap_or_else(|| match self.name.as_str() {
            "math" if !self.alttext.is_empty() => Role::Math {
                // LaTeXML wraps long formulas with a comment sign.
                latex: self.alttext.replace("%\n", "").replace('\n', " "),
                display: self.display == "block",
            },
            "a" if self.href.starts_with("http") => Role::Link(self.href),
            "span" | "a" | "math" => Role::Inline,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                Role::Heading(self.name[1..].parse().unwrap_or(1))
            }
            "li" => Role::Item,
            "br" => Role::Break,
            "sup" => Role::Wrapped("^{", "}"),
            "sub" => Role::Wrapped("_{", "}"),
            "table" => Role::Table,
            "tr" => Role::Row,
            "td" | "th" => cell,
            "pre" => Role::Listing,
            "annotation" | "annotation-xml" | "nav" | "button" | "script" | "style" | "dialog"
            | "title" | "desc" => Role::Hidden,
            _ => Role::Block,
        })
    }
}
