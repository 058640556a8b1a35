//! Orders what a walk saw: dependencies first, in layers, with cycles marked.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;

use super::Walk;

pub struct Order {
    /// Every step after all that it leads to. The members of a cycle are adjacent.
    pub sorted: Vec<NodeIndex>,
    /// For each step, the length of the longest way on from it, with a cycle counted as one step.
    pub layers: Vec<usize>,
    /// Groups of steps that all lead to one another, in the order the walk met them.
    pub cycles: Vec<Vec<NodeIndex>>,
}

impl Walk {
    /// `counts` says which steps add a layer to those that lead to them.
    pub fn order(&self, counts: impl Fn(NodeIndex) -> bool) -> Order {
        // Unlike Tarjan's, this search does not recurse, so a long chain of imports cannot overflow the stack.
        let mut groups = kosaraju_scc(&self.steps);
        let mut layers = vec![0; self.steps.node_count()];
        for group in &mut groups {
            group.sort_unstable();
            let onward = group.iter().flat_map(|&step| self.steps.neighbors(step));
            let below = onward.filter(|&next| counts(next) && group.binary_search(&next).is_err());
            let layer = below.map(|next| layers[next.index()] + 1).max().unwrap_or(0);
            group.iter().for_each(|step| layers[step.index()] = layer);
        }
        groups.sort_by_key(|group| (layers[group[0].index()], group[0]));
        let sorted = groups.concat();
        groups.retain(|group| group.len() > 1);
        groups.sort_unstable();
        Order { sorted, layers, cycles: groups }
    }
}
