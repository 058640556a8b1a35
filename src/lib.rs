pub mod brands;
mod figures;
pub mod governor;
mod tree;
