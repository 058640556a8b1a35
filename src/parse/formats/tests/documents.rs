use serde_json::json;

use super::check;
use crate::parse::fixture::Fixture;

#[test]
fn markdown() {
    check(
        "a.md",
        "---\ntitle: T\n---\n# One\n\nSee [b](b.md) and $x$.\n\n## 第二 `节`\n\n```rust\n# no heading\n```\n\n\
         | a | b |\n|---|---|\n| 1 |   |\n\n- [ ] open\n\n![alt](i.png)\n",
        "metadata/front-matter front matter, chapter/h1 One, heading/h1 One, paragraph paragraph 1, link b.md, \
         formula/inline inline 1, section/h2 第二 节, heading/h2 第二 节, code/rust rust 1, sheet/table table 1, \
         range A1:B2, cell A1, cell B1, cell A2, condition/task task 1, div/list list 1, image i.png, paragraph paragraph 2",
    );
}

#[test]
fn html_and_css() {
    check(
        "a.html",
        "<!doctype html><H1>A <b>bold</b>&amp;title</H1><article id=intro><a HREF='b.html'>b</a><img src=\"i.png\">\
         <pre>x</pre></article><script src=s.js></script><math><mi>x</mi></math><style>p{background:url(t.png)}</style>",
        "chapter/h1 A bold&title, section/article intro, link/a b.html, image/img i.png, code/pre pre 1, \
         script s.js, formula/mathml mathml 1, code/style style 1, link/url t.png",
    );
    check(
        "a.css",
        "@import 'b.css';\n@import url(\"c.css\");\np { background: url(../i.png), url('data:image/png;base64,AAAA') }",
        "importation/@import b.css, importation/@import c.css, link/url ../i.png, link/url data:",
    );
}

#[test]
fn tex() {
    check(
        "a.tex",
        "\\newtheorem{hilf}[thm]{Lemma}\n\\newcommand{\\open}[1]{\\begin{proof}}\n\\section*{Start\\label{s}}\n\
         % \\begin{theorem}\n\\begin{hilf}[Title]\\label{l} costs \\$1 and $x$ \\end{hilf}\n\
         \\begin{proof} \\[ y \\] \\begin{equation}\\label{e} z \\end{equation} \\end{proof}\n\
         \\begin{verbatim}\\end{proof}\\end{verbatim}\\begin{axiom}[Choice]\\end{axiom}",
        "section Start, heading/section Start, lemma/hilf l, formula/inline inline 1, proof proof 1, \
         formula/display display 1, formula/equation e, code/verbatim verbatim 1, axiom Choice",
    );
}

#[test]
fn summary() {
    let source = "# Book\nAuthors: A, B\n\n[Preface](p.md)\n\n# Part One\n- [One](1.md)\n  - [Two](2.md)\n    - [Three]()\n\n\
                  # Places\n- Harbour: where it starts\n";
    check(
        "SUMMARY.md",
        source,
        "heading/title Book, person A, person B, chapter/unnumbered Preface, part Part One, heading Part One, \
         chapter One, article Two, section Three, part Places, heading Places, venue Harbour",
    );
    let fixture = Fixture::new(&[("SUMMARY.md", source), ("1.md", ""), ("p.md", "")]);
    assert_eq!(fixture.references("SUMMARY.md"), ["p.md -> p.md", "1.md -> 1.md", "2.md -> unresolved"]);
}

#[test]
fn plain_text() {
    check(
        "notes",
        "One is wrapped\nhere. Two.\n\n第三句。第四句。",
        "sentence sentence 1, line line 1, line line 2, sentence sentence 2, line line 4, sentence sentence 3, \
         sentence sentence 4",
    );
}

#[test]
fn a_long_wrapped_paragraph_is_not_deep() {
    let fixture = Fixture::new(&[("a.txt", &"ends here. This one\n".repeat(400))]);
    assert_eq!(fixture.outline("a.txt").diagnostics, []);
}

#[test]
fn a_table_has_the_same_cells_however_it_was_saved() {
    let cells = "range A1:B2, cell A1, cell B1, cell A2, cell B2";
    for saved in [
        "a,b\n1,\"x,\ny\"\n",
        "\u{feff}a;b\r\n1,5;2,5\r\n",
        "a\tb\r1\t2",
        "sep=|\na|b\n1|2\n\n\n",
        "a,b,\n1,2,\n,,\n",
    ] {
        check("a.csv", saved, cells);
    }
}

#[test]
fn a_title_above_a_table_is_named_and_rows_keep_their_numbers() {
    let fixture = Fixture::new(&[("a.csv", "Report\r\n\r\na,b\r\n\"é\",2\r\n")]);
    assert_eq!(fixture.problems("a.csv"), ["title-rows"]);
    assert_eq!(fixture.nodes("a.csv")[0], "range A3:B4");
    assert_eq!(fixture.read(json!({"handle": fixture.handle("a.csv", "A4")})).unwrap().text, "\"é\"");
}
