//! The system text that the client means the model to go by.

use std::borrow::Cow;

use super::{Strategy, placeholder};
use crate::proxy::lines::LineDiff;
use crate::proxy::prompt::{self, View};

pub struct Wanted<'a> {
    pub strategy: Strategy,
    /// One for each of the view's instructions, masked if the strategy says so.
    pub passages: Vec<Cow<'a, str>>,
    /// What the passages amount to.
    pub text: Cow<'a, str>,
    /// A line for each placeholder, giving its value.
    legend: Vec<String>,
}

impl<'a> Wanted<'a> {
    pub fn of(view: &'a View, strategy: Strategy) -> Self {
        let mut legend = Vec::new();
        let mut passages: Vec<_> = view.instructions().map(|instruction| instruction.text).collect();
        if strategy == Strategy::Placeholder && view.policy().holds_system() {
            for passage in &mut passages {
                placeholder::mask(passage, &mut legend);
            }
        }
        let leading = view.leading_instructions();
        let mut text = prompt::join(passages[..leading].iter().cloned());
        // A hoisted copy of the prompt is its newer version. Any other hoisted message adds to it.
        let mut additions = Vec::new();
        for passage in &passages[leading..] {
            if !text.is_empty() && !LineDiff::new(&text, passage).is_large() {
                text = passage.clone();
            } else {
                additions.push(passage.clone());
            }
        }
        let text = prompt::join([text].into_iter().filter(|text| !text.is_empty()).chain(additions));
        Self { strategy, passages, text, legend }
    }

    /// Everything that the model must have been told.
    pub fn told(&self) -> Cow<'_, str> {
        self.legend.iter().fold(Cow::from(&*self.text), |told, line| told + "\n" + line.as_str())
    }

    pub fn is_masked(&self) -> bool {
        !self.legend.is_empty()
    }
}
