//! Reads the public types out of the crates' source, including those that macros' tables define.

use std::collections::HashMap;
use std::path::Path;

use heck::ToKebabCase;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, FieldsNamed, Ident, Item, Lit, LitStr, Meta, Token, Type, braced};

const FOLDERS: &[&str] = &["core/src", "projections/src", "replay/src", "ledger/src", "zoo/src/import"];

#[derive(Default)]
pub struct Source {
    pub commands: Vec<Op>,
    pub types: HashMap<String, Definition>,
    /// Names that several types have.
    pub ambiguous: Vec<String>,
}

pub struct Op {
    pub name: String,
    pub doc: String,
    pub fields: Vec<Field>,
    pub reply: String,
}

pub struct Definition {
    pub doc: String,
    pub serde: String,
    pub generic: bool,
    pub shape: Shape,
}

pub enum Shape {
    Fields(Vec<Field>),
    /// With the field that holds the variant's word, if there is one.
    Variants(Option<String>, Vec<Variant>),
}

pub struct Variant {
    pub doc: String,
    pub word: String,
    pub fields: syn::Fields,
}

#[derive(Clone)]
pub struct Field {
    pub doc: String,
    pub name: String,
    pub ty: Type,
    pub serde: String,
}

impl Field {
    pub fn all(fields: &FieldsNamed) -> Vec<Self> {
        let field = |field: &syn::Field| Self {
            doc: doc(&field.attrs),
            name: field.ident.as_ref().unwrap().to_string(),
            ty: field.ty.clone(),
            serde: serde(&field.attrs),
        };
        fields.named.iter().map(field).collect()
    }
}

impl Source {
    pub fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let (mut source, mut paths) =
            (Self::default(), Vec::from_iter(FOLDERS.iter().map(|name| root.join(name))));
        while let Some(path) = paths.pop() {
            // The stored format has types of the same names.
            if path.is_dir() && !path.ends_with("stored") {
                paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let file = syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap();
                file.items.into_iter().for_each(|item| source.item(item));
            }
        }
        source
    }

    pub fn fields(&self, name: &str) -> Vec<Field> {
        let Shape::Fields(fields) = &self.types[name].shape else { panic!("{name} is not a struct") };
        // A struct's `default` is each field's.
        let default = if self.types[name].serde.contains("default") { ", default" } else { "" };
        fields.iter().cloned().map(|field| Field { serde: field.serde + default, ..field }).collect()
    }

    fn define(&mut self, name: &Ident, attrs: &[Attribute], generic: bool, shape: Shape) {
        let definition = Definition { doc: doc(attrs), serde: serde(attrs), generic, shape };
        self.ambiguous.extend(self.types.insert(name.to_string(), definition).map(|_| name.to_string()));
    }

    fn item(&mut self, item: Item) {
        let crosses = |name: &Ident, attrs: &[Attribute]| {
            let derives = arguments(attrs, "derive");
            derives.contains("Serialize")
                || derives.contains("Deserialize")
                || name == "HandedOff"
                || name == "ExecutionContext"
        };
        match item {
            Item::Struct(item)
                if matches!(item.vis, syn::Visibility::Public(_)) && crosses(&item.ident, &item.attrs) =>
            {
                if let syn::Fields::Named(fields) = &item.fields {
                    let shape = Shape::Fields(Field::all(fields));
                    self.define(&item.ident, &item.attrs, !item.generics.params.is_empty(), shape);
                }
            }
            Item::Enum(item)
                if matches!(item.vis, syn::Visibility::Public(_)) && crosses(&item.ident, &item.attrs) =>
            {
                let serde = serde(&item.attrs);
                let tag =
                    serde.split_once("tag = \"").map(|(_, rest)| rest.split('"').next().unwrap().into());
                let rename = |name: String| match () {
                    () if serde.contains("\"lowercase\"") => name.to_lowercase(),
                    () if serde.contains("\"kebab-case\"") => name.to_kebab_case(),
                    () => name,
                };
                let variant = |it: syn::Variant| Variant {
                    doc: doc(&it.attrs),
                    word: rename(it.ident.to_string()),
                    fields: it.fields,
                };
                let shape = Shape::Variants(tag, item.variants.into_iter().map(variant).collect());
                self.define(&item.ident, &item.attrs, false, shape);
            }
            Item::Macro(item) => {
                let table = item.mac.path.get_ident().map(Ident::to_string).unwrap_or_default();
                if ["words", "replies", "events", "commands"].contains(&table.as_str()) {
                    (|rows: ParseStream| self.table(&table, rows)).parse2(item.mac.tokens).unwrap();
                }
            }
            _ => {}
        }
    }

    fn table(&mut self, table: &str, rows: ParseStream) -> syn::Result<()> {
        let mut events = Vec::new();
        while !rows.is_empty() {
            let (attrs, name) = (rows.call(Attribute::parse_outer)?, rows.parse::<Ident>()?);
            match table {
                "words" => self.define(&name, &attrs, false, Shape::Variants(None, words(rows)?)),
                "replies" => self.define(&name, &attrs, false, Shape::Fields(Field::all(&rows.parse()?))),
                "events" => {
                    let word = rows.parse::<LitStr>()?.value();
                    events.push(Variant {
                        doc: doc(&attrs),
                        word,
                        fields: syn::Fields::Named(rows.parse()?),
                    });
                }
                _ => self.commands.push(command(doc(&attrs), rows)?),
            }
        }
        if table == "events" {
            let attrs = [syn::parse_quote!(#[doc = "Something that happened. `task` is the one affected."])];
            self.define(
                &syn::parse_quote!(Event),
                &attrs,
                false,
                Shape::Variants(Some("kind".into()), events),
            );
        }
        Ok(())
    }
}

/// `{ Variant = "word", … }`
fn words(input: ParseStream) -> syn::Result<Vec<Variant>> {
    let words;
    braced!(words in input);
    let word = |variant: syn::Variant| {
        let word = text(&variant.discriminant.unwrap().1);
        Variant { doc: doc(&variant.attrs), word, fields: variant.fields }
    };
    Ok(words
        .parse_terminated(<syn::Variant as syn::parse::Parse>::parse, Token![,])?
        .into_iter()
        .map(word)
        .collect())
}

/// `"op" -> Reply { field: into Type, … } + optional { … }`
fn command(doc: String, input: ParseStream) -> syn::Result<Op> {
    let (name, _, reply) = (input.parse::<LitStr>()?, input.parse::<Token![->]>()?, input.parse::<Ident>()?);
    let mut fields = parameters(input)?;
    if input.parse::<Option<Token![+]>>()?.is_some() {
        input.parse::<Ident>()?;
        let optional =
            |Field { doc, name, ty, serde }| Field { doc, name, ty: syn::parse_quote!(Option<#ty>), serde };
        fields.extend(parameters(input)?.into_iter().map(optional));
    }
    fields.extend(Field::all(&syn::parse_quote!({
        /// Makes a retry harmless: the same key and content gets the first reply again.
        key: Option<Name>
    })));
    Ok(Op { name: name.value(), doc, fields, reply: reply.to_string() })
}

fn parameters(input: ParseStream) -> syn::Result<Vec<Field>> {
    let parameter = |input: ParseStream| {
        let (attrs, name) = (input.call(Attribute::parse_outer)?, input.parse::<Ident>()?);
        let (_, _, ty) = (input.parse::<Token![:]>()?, input.parse::<Ident>()?, input.parse()?);
        Ok(Field { doc: doc(&attrs), name: name.to_string(), ty, serde: serde(&attrs) })
    };
    let parameters;
    braced!(parameters in input);
    Ok(parameters.parse_terminated(parameter, Token![,])?.into_iter().collect())
}

/// The first paragraph, without rustdoc's links.
fn doc(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(text(&pair.value).trim().to_owned()),
        _ => None,
    });
    Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ").replace("[`", "`").replace("`]", "`")
}

fn serde(attrs: &[Attribute]) -> String {
    arguments(attrs, "serde")
}

fn arguments(attrs: &[Attribute], name: &str) -> String {
    let lists = attrs.iter().filter(|attr| attr.path().is_ident(name));
    lists.map(|attr| attr.meta.require_list().unwrap().tokens.to_string()).collect()
}

fn text(literal: &Expr) -> String {
    let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = literal else { panic!("expected a string") };
    text.value()
}
