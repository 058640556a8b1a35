use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::parse::document::Document;
use crate::parse::fixture::{Fixture, settings};
use crate::parse::formats::Format;
use crate::parse::outline::{Problem, Purpose};
use crate::parse::text;

#[test]
fn a_syntax_error_leaves_the_rest_described() {
    let fixture = Fixture::new(&[
        ("a.py", "def good(): pass\n\ndef broken(:\n\nclass Later: pass\n"),
        ("a.tex", "\\begin{lemma}\\label{l}\n\\begin{proof} text \\end{lemma}"),
        ("pom.xml", "<project><artifactId>a</artifactId><oops></project>"),
    ]);
    for (path, node) in [("a.py", "function good"), ("a.tex", "lemma l"), ("pom.xml", "project :a")] {
        assert_eq!(fixture.problems(path)[0], "syntax-error");
        assert_eq!(fixture.nodes(path)[0], node);
    }
    assert_eq!(fixture.outline("a.py").diagnostics[0].line, 3);
}

#[test]
fn ranges_are_those_of_the_file_as_it_was_saved() {
    let fixture = Fixture::new(&[]);
    for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let source = format!("{mark}# 注释{newline}def 函数():{newline}    return 'é'{newline}");
        fixture.write("名字.py", &source);
        let node = fixture.outline("名字.py").nodes.remove(1);
        let bytes = &source[node.byte_start as usize..node.byte_end as usize];
        assert_eq!(bytes, format!("def 函数():{newline}    return 'é'"));
        assert_eq!((node.line_start, node.line_end, node.fingerprint), (2, 3, text::fingerprint(bytes)));
    }
}

#[test]
fn utf16_is_read_and_another_charset_is_named_as_the_cause() {
    let fixture = Fixture::new(&[]);
    fixture.write(
        "wide.py",
        "\u{feff}def é(): pass".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    fixture.write("latin.py", b"# caf\xe9\ndef f(): pass");
    assert_eq!(fixture.nodes("wide.py"), ["function é"]);
    assert_eq!(fixture.outline("wide.py").charset, "utf-16le");
    assert_eq!(fixture.nodes("latin.py"), ["function f"]);
    assert_eq!(fixture.problems("latin.py"), ["invalid-encoding"]);
}

#[test]
fn each_limit_cuts_the_outline_and_says_so() {
    let fixture = Fixture::new(&[("a.md", &"# h\n\n> > > $x$\n\n".repeat(20))]);
    assert!(!fixture.outline("a.md").truncated);
    let check = |limit: fn(&mut crate::parse::ParserSettings), problem: &str| {
        fixture.limit(limit);
        assert_eq!(fixture.problems("a.md"), [problem]);
        assert!(fixture.outline("a.md").truncated);
    };
    check(|it| it.max_bytes = 50, "size-limit");
    check(|it| it.max_tokens = 50, "token-limit");
    check(|it| it.max_depth = 2, "depth-limit");
    check(|it| it.max_nodes = 30, "node-limit");
    assert_eq!(fixture.outline("a.md").nodes.len(), 30);
    check(|it| it.max_formulas = 3, "formula-limit");
    check(|it| it.timeout = 0.0, "time-limit");
}

#[test]
fn deep_nesting_meets_the_depth_limit() {
    let nested = |open: &str, close: &str| [open.repeat(2000), close.repeat(2000)].concat();
    let files = [
        ("a.js", nested("[", "]")),
        ("a.py", "(".repeat(100_000)),
        ("a.cpp", "a<".repeat(100_000)),
        ("a.rs", nested("mod m {", "}")),
        ("a.html", nested("<div>", "</div>")),
        ("a.css", nested("a{", "}")),
        ("a.md", nested("> ", "x")),
        ("a.tex", nested("\\begin{a}", "\\end{a}")),
        ("pom.xml", nested("<a>", "</a>")),
    ];
    let fixture = Fixture::new(&files.each_ref().map(|(path, source)| (*path, source.as_str())));
    for (path, _) in files {
        assert_eq!(fixture.problems(path)[0], "depth-limit", "{path}");
    }
    assert!(fixture.preview("a.md").truncated && fixture.preview("a.html").truncated);
    fixture.write("package.json", nested("[", "]"));
    assert_eq!(fixture.problems("package.json"), ["syntax-error"]);
}

#[test]
fn diagnostics_are_bounded() {
    let fixture = Fixture::new(&[("a.tex", &"\\end{a}".repeat(500))]);
    assert_eq!(fixture.problems("a.tex").len(), 100);
}

const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    " ",
    "é",
    "北",
    "\u{feff}",
    "a",
    "\"",
    "'",
    ",",
    ";",
    ":",
    "::",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<",
    ">",
    "$",
    "\\",
    "%",
    "#",
    "# ",
    "- ",
    "|",
    "---",
    "```",
    "@",
    "=",
    "&",
    "\\begin{proof}",
    "\\end{proof}",
    "\\label{a}",
    "\\section{",
    "\\verb",
    "\\input ",
    "\\newcommand",
    "<h1>",
    "<a href=",
    "<project>",
    "import ",
    "export ",
    "use ",
    "class ",
    "def ",
    "fn ",
    "<?php ",
    "sep=",
    "Author:",
];

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_well_nested_ranges_in_every_format(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..30)) {
        let source = pieces.concat();
        for format in Format::text_formats() {
            let parsed = Document::from_text("a", format, source.as_bytes(), &settings(), Purpose::Describe).unwrap();
            let outline = &parsed.outline;
            prop_assert!(outline.diagnostics.iter().all(|it| it.code != Problem::ParserFailure), "{}", format.name);
            for node in &outline.nodes {
                let parent = outline.node(node.parent);
                prop_assert!(source.get(node.range()).is_some());
                prop_assert!(parent.bytes.start <= node.bytes.start && node.bytes.end <= parent.bytes.end);
            }
        }
    }
}
