//! What each TeX environment stands for, and the node that it becomes.

use std::ops::Range;

use crate::parse::outline::{Builder, Draft, Kind, Problem, Reference, Status, Via};

/// The usual names and abbreviations. `\newtheorem` adds others by their printed title.
const NAMES: &[(Kind, &[&str])] = &[
    (Kind::Definition, &["definition", "defn", "def", "dfn", "defi", "notation", "定义"]),
    (Kind::Lemma, &["lemma", "lem", "lmm", "引理"]),
    (Kind::Theorem, &["theorem", "thm", "theo", "proposition", "prop", "定理", "命题"]),
    (Kind::Proof, &["proof", "pf", "证明"]),
    (Kind::Property, &["property", "性质"]),
    (Kind::Axiom, &["axiom", "ax", "postulate", "公理"]),
    (Kind::Corollary, &["corollary", "cor", "coro", "推论"]),
    (Kind::Claim, &["claim", "clm", "conjecture", "conj", "fact", "observation", "断言", "猜想"]),
    (Kind::Example, &["example", "ex", "exa", "exmp", "例", "例题"]),
    (Kind::Remark, &["remark", "rem", "rmk", "note", "注", "注记"]),
    (Kind::Calculation, &["calculation", "calc", "computation", "计算"]),
    (Kind::Condition, &["condition", "cond", "assumption", "hypothesis", "条件", "假设"]),
    (
        Kind::Formula,
        &["equation", "align", "alignat", "flalign", "gather", "multline", "eqnarray", "displaymath", "math"],
    ),
    (Kind::Code, &["verbatim", "lstlisting", "minted", "comment"]),
    (Kind::Div, &["figure", "table", "algorithm"]),
];

pub fn kind_of(name: &str) -> Option<Kind> {
    let name = name.trim().trim_end_matches('*').to_lowercase();
    NAMES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|&(kind, _)| kind)
}

/// A statement's standing before any proof is matched with it.
pub fn initial_status(kind: Kind) -> Option<Status> {
    match kind {
        Kind::Definition | Kind::Axiom => Some(Status::Assumed),
        Kind::Lemma | Kind::Theorem | Kind::Property | Kind::Corollary | Kind::Claim => {
            Some(Status::Unproved)
        }
        Kind::Condition => Some(Status::Unknown),
        _ => None,
    }
}

pub struct Environment<'a> {
    pub name: &'a str,
    pub kind: Option<Kind>,
    pub start: usize,
    pub body_start: usize,
    pub title: &'a str,
    pub label: Option<&'a str>,
    /// A proof that says which statement it proves.
    pub has_subject: bool,
    /// It holds a `\todo` or the like.
    pub has_gap: bool,
}

impl Environment<'_> {
    /// `end` is the range of `\end{...}`, or an empty one where the environment had to be given up.
    pub fn close(self, end: Range<usize>, text: &str, out: &mut Builder) {
        if end.is_empty() {
            out.diagnose(self.start, Problem::SyntaxError, "an environment is never closed");
        }
        let Some(kind) = self.kind else { return };
        let mut status = initial_status(kind);
        if kind == Kind::Proof {
            let body = text.get(self.body_start..end.start).unwrap_or_default().trim();
            let is_draft = body.is_empty() || body.contains("TODO");
            let is_complete = !(end.is_empty() || self.has_gap || is_draft);
            status = Some(if is_complete { Status::Complete } else { Status::Incomplete });
            if !self.has_subject {
                out.refer(self.start, Reference::new(Via::Proof, ""));
            }
        }
        let is_statement = !matches!(kind, Kind::Formula | Kind::Code | Kind::Div);
        let title = if is_statement && kind != Kind::Proof { self.title } else { "" };
        let draft = Draft::new(kind, self.label.unwrap_or(title), self.start..end.end)
            .label(self.name)
            .status(status);
        if is_statement || self.label.is_some() { out.add(draft) } else { out.add_detail(draft) }
    }
}
