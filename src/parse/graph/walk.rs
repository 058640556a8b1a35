//! Walks the graph at the grain of where it stands: from a file to files, from a definition to definitions.

use std::collections::HashMap;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Graph, PointId, Relation};
use crate::parse::outline::ROOT;
use crate::parse::project::Vertex;

#[derive(Clone, Copy)]
pub struct Step {
    pub point: PointId,
    /// 0 for a start.
    pub depth: usize,
    /// How it was first reached, and from which step.
    pub arrival: Option<(Relation, NodeIndex)>,
}

/// The part of the graph that a walk saw. Steps are in the order reached, and edges point the way walked.
pub struct Walk {
    pub steps: DiGraph<Step, ()>,
    /// There was more beyond the greatest depth.
    pub met_depth: bool,
    /// There was more beyond the greatest number of steps.
    pub met_steps: bool,
}

impl Graph {
    fn ends(&self, id: PointId, direction: Direction) -> impl Iterator<Item = (PointId, Relation)> {
        let other_end = move |source, target| if direction == Direction::Outgoing { target } else { source };
        let edges = self.edges.edges_directed(id, direction);
        edges.map(move |edge| (other_end(edge.source(), edge.target()), *edge.weight()))
    }

    /// What a point meets, or what meets it.
    pub fn meets(&self, id: PointId, direction: Direction) -> impl Iterator<Item = PointId> {
        self.ends(id, direction).filter(|(_, relation)| *relation == Relation::Meets).map(|(end, _)| end)
    }

    /// What a point, with all that it holds, depends on directly, or what depends on it. In path order.
    pub fn neighbours(&self, id: PointId, direction: Direction) -> Vec<(PointId, Relation)> {
        let mut found: Vec<_> = match self.vertex(id).filter(|vertex| vertex.node != ROOT) {
            None => {
                let is_file = |end: PointId| self.vertex(end).is_none_or(|vertex| vertex.node == ROOT);
                self.ends(id, direction).filter(|&(end, _)| is_file(end)).collect()
            }
            Some(vertex) => {
                let within = self.outline(vertex.file).subtree(vertex.node);
                let is_within = |end: Vertex| end.file == vertex.file && within.contains(&end.node);
                let ends = self.subtree(vertex).flat_map(|inner| self.ends(self.id(inner), direction));
                let ends = ends.map(|(end, relation)| (self.lifted(end), relation));
                ends.filter(|&(end, _)| !self.vertex(end).is_some_and(is_within)).collect()
            }
        };
        found.retain(|(_, relation)| *relation != Relation::Meets);
        found.sort_by_key(|&(end, _)| end);
        found.dedup_by_key(|&mut (end, _)| end);
        found
    }

    /// An import or a link stands for the node that holds it.
    fn lifted(&self, id: PointId) -> PointId {
        let pointer = self.vertex(id).filter(|&vertex| self.node(vertex).kind.is_pointer());
        pointer.map_or(id, |vertex| self.id(Vertex { node: self.node(vertex).parent, ..vertex }))
    }

    /// Goes breadth first from `starts`, and on from each step that `passes`.
    pub fn walk(
        &self,
        starts: &[PointId],
        direction: Direction,
        (max_depth, max_steps): (usize, usize),
        passes: impl Fn(&Step) -> bool,
    ) -> Walk {
        let mut walk = Walk { steps: DiGraph::new(), met_depth: false, met_steps: false };
        let mut seen = HashMap::new();
        for &point in starts {
            seen.entry(point).or_insert_with(|| walk.steps.add_node(Step { point, depth: 0, arrival: None }));
        }
        let max_steps = max_steps.saturating_add(seen.len());
        for from in (0..).map(NodeIndex::new) {
            let Some(&step) = walk.steps.node_weight(from).filter(|_| !walk.met_steps) else { break };
            if step.depth > 0 && (self.vertex(step.point).is_none() || !passes(&step)) {
                continue;
            }
            for (point, relation) in self.neighbours(step.point, direction) {
                let to = match seen.get(&point) {
                    Some(&to) => to,
                    None if step.depth >= max_depth => {
                        walk.met_depth = true;
                        continue;
                    }
                    None if seen.len() >= max_steps => {
                        walk.met_steps = true;
                        break;
                    }
                    None => walk.steps.add_node(Step {
                        point,
                        depth: step.depth + 1,
                        arrival: Some((relation, from)),
                    }),
                };
                seen.insert(point, to);
                walk.steps.add_edge(from, to, ());
            }
        }
        walk
    }
}
