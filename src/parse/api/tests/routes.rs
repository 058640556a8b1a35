use serde_json::json;

use crate::parse::fixture::{Fixture, request};

fn project() -> Fixture {
    Fixture::new(&[
        ("app.js", "import './lib/a.js'; import 'react/dom'; import './none';"),
        ("lib/a.js", "import './b.js'; export const shown = 1; const hidden = 2;"),
        ("lib/b.js", "import './a.js'; import './base.js';"),
        ("lib/base.js", ""),
        ("alone.py", "def public(): pass\ndef _private(): pass"),
    ])
}

#[test]
fn the_file_graph_has_order_layers_cycles_and_orphans() {
    let project = project();
    let files = project.workspaces.dependencies(&request(json!({}))).unwrap().items;
    let rows: Vec<_> =
        files.iter().map(|file| (file.path.as_str(), file.layer, file.cycle, file.orphan)).collect();
    let expected = [
        ("alone.py", 0, None, true),
        ("lib/base.js", 0, None, false),
        ("lib/a.js", 1, Some(1), false),
        ("lib/b.js", 1, Some(1), false),
        ("app.js", 2, None, false),
    ];
    assert_eq!(rows, expected);
    assert_eq!(json!([files[4].external, files[4].unresolved]), json!([["react"], ["./none"]]));
    assert_eq!(project.workspaces.cycles(&request(json!({}))).unwrap().items, [["lib/a.js", "lib/b.js"]]);
}

#[test]
fn tree_imports_and_exports_are_listed_by_page() {
    let project = project();
    let workspaces = &project.workspaces;
    let tree = workspaces.tree(&request(json!({"limit": 2}))).unwrap();
    assert_eq!(
        tree.items.iter().map(|it| (it.name.as_str(), it.files)).collect::<Vec<_>>(),
        [("lib", Some(3)), ("alone.py", None)]
    );
    assert_eq!(
        workspaces.tree(&request(json!({"cursor": tree.next_cursor}))).unwrap().items[0].name,
        "app.js"
    );
    assert_eq!(workspaces.imports(&request(json!({"path": "lib"}))).unwrap().items.len(), 3);
    let exports = workspaces.exports(&request(json!({}))).unwrap().items;
    assert_eq!(exports.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["public", "shown"]);
}

#[test]
fn search_prefers_whole_names_then_words() {
    let fixture = Fixture::new(&[
        (
            "header.js",
            "function sparse() {} function parseHeader() {} function parse() {} function other() {}",
        ),
        ("a.md", "# 缓存设计"),
    ]);
    assert_eq!(fixture.search("PARSE"), ["parse", "parseHeader", "sparse"]);
    assert_eq!(fixture.search("parse header")[0], "parseHeader");
    assert_eq!(fixture.search("缓存"), ["缓存设计"]);
}

#[test]
fn nothing_in_a_preview_runs_or_fetches() {
    let markup = "<script>run()</script><img src=x onerror=run()><a href='javascript:run()'>a</a><a href=/events>b</a>\
                  <iframe src=x></iframe><p style='background:url(x)' class=x>kept</p><code class='x language-y'>c</code>";
    let fixture = Fixture::new(&[
        ("a.html", markup),
        ("a.md", &format!("{markup}\n\n![alt](https://example.org/i.png) $a<b$\n\n```js\n1\n```")),
        ("a.py", "'<script>'"),
        ("a.csv", "<script>,b"),
    ]);
    let clean =
        r#"<a rel="noopener noreferrer">a</a><a rel="noopener noreferrer">b</a><p>kept</p><code>c</code>"#;
    assert_eq!(fixture.preview("a.html").html, clean);
    let rest = "<p>alt <span class=\"math math-inline\">a&lt;b</span></p>\n<pre><code class=\"language-js\">1\n</code></pre>\n";
    assert_eq!(fixture.preview("a.md").html, format!("{clean}\n{rest}"));
    assert_eq!(
        fixture.preview("a.py").html,
        r#"<pre><code class="language-python">&apos;&lt;script&gt;&apos;</code></pre>"#
    );
    assert!(fixture.preview("a.csv").html.contains("<td>&lt;script&gt;</td>"));
}

#[test]
fn a_long_preview_is_cut_and_still_well_formed() {
    let long = "a < b, 北\n\n".repeat(200);
    let fixture = Fixture::new(&[("a.md", &long), ("a.csv", &long), ("a.txt", &long)]);
    fixture.limit(|it| it.preview_max_bytes = 1000);
    for (path, end) in [("a.md", "</p>"), ("a.csv", "</tr></table>"), ("a.txt", "</code></pre>")] {
        let preview = fixture.preview(path);
        assert!(
            preview.truncated && preview.html.len() <= 1000 && preview.html.trim_end().ends_with(end),
            "{preview:?}"
        );
    }
}
