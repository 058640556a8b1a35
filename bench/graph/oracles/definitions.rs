//! Prints, as syn sees them, the definitions of the Rust files named on standard input.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{ForeignItem, ImplItem, Item, TraitItem, Type};

#[derive(Default)]
struct Definitions {
    found: Vec<(&'static str, String, usize)>,
    scopes: Vec<&'static str>,
}

impl Definitions {
    /// Records a definition, if the item is one, and visits what is inside it. Locals are not definitions.
    fn enter(
        &mut self,
        definition: Option<(&'static str, String)>,
        span: Span,
        inside: impl FnOnce(&mut Self),
    ) {
        let is_local =
            |kind| kind == "variable" && matches!(self.scopes.last(), Some(&("function" | "method")));
        let Some((kind, name)) = definition.filter(|(kind, _)| !is_local(*kind)) else { return inside(self) };
        self.found.push((kind, name, span.end().line));
        self.scopes.push(kind);
        inside(self);
        self.scopes.pop();
    }
}

/// The name that an `impl` block is for: `&a::Name<T>` gives `Name`.
fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(path) => {
            path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
        }
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Ptr(pointer) => type_name(&pointer.elem),
        other => {
            other.span().source_text().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
        }
    }
}

impl Visit<'_> for Definitions {
    fn visit_item(&mut self, item: &Item) {
        let definition = match item {
            Item::Mod(it) => Some(("module", it.ident.to_string())),
            Item::Struct(it) => Some(("class", it.ident.to_string())),
            Item::Union(it) => Some(("class", it.ident.to_string())),
            Item::Impl(it) => Some(("class", type_name(&it.self_ty))),
            Item::Trait(it) => Some(("interface", it.ident.to_string())),
            Item::Enum(it) => Some(("enumeration", it.ident.to_string())),
            Item::Type(it) => Some(("type", it.ident.to_string())),
            Item::Fn(it) => Some(("function", it.sig.ident.to_string())),
            Item::Macro(it) => it.ident.as_ref().map(|name| ("function", name.to_string())),
            Item::Const(it) => Some(("variable", it.ident.to_string())),
            Item::Static(it) => Some(("variable", it.ident.to_string())),
            _ => None,
        };
        self.enter(definition, item.span(), |this| visit::visit_item(this, item));
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let definition = match item {
            ImplItem::Fn(it) => Some(("method", it.sig.ident.to_string())),
            ImplItem::Const(it) => Some(("variable", it.ident.to_string())),
            ImplItem::Type(it) => Some(("type", it.ident.to_string())),
            _ => None,
        };
        self.enter(definition, item.span(), |this| visit::visit_impl_item(this, item));
    }

    fn visit_trait_item(&mut self, item: &TraitItem) {
        let definition = match item {
            TraitItem::Fn(it) => Some(("method", it.sig.ident.to_string())),
            TraitItem::Const(it) => Some(("variable", it.ident.to_string())),
            TraitItem::Type(it) => Some(("type", it.ident.to_string())),
            _ => None,
        };
        self.enter(definition, item.span(), |this| visit::visit_trait_item(this, item));
    }

    fn visit_foreign_item(&mut self, item: &ForeignItem) {
        let definition = match item {
            ForeignItem::Fn(it) => Some(("function", it.sig.ident.to_string())),
            ForeignItem::Static(it) => Some(("variable", it.ident.to_string())),
            ForeignItem::Type(it) => Some(("type", it.ident.to_string())),
            _ => None,
        };
        self.enter(definition, item.span(), |_| {});
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut by_path = serde_json::Map::new();
    for path in std::io::stdin().lines() {
        let path = path?;
        if let Ok(file) = syn::parse_file(&std::fs::read_to_string(&path)?) {
            let mut definitions = Definitions::default();
            definitions.visit_file(&file);
            by_path.insert(path, serde_json::to_value(definitions.found)?);
        }
    }
    println!("{}", serde_json::Value::Object(by_path));
    Ok(())
}
