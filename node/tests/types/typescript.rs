//! Writes Rust types as the TypeScript types of their JSON.

use std::collections::BTreeMap;

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use syn::{GenericArgument, PathArguments, Type};

use crate::source::{Field, Op, Shape, Source, Variant};

const HEAD: &str = r#"// Derived from the Rust types. To change it, run `UPDATE_TYPES=1 cargo test -p batonlog-node`.

import type { Answered, By, Catalog, Done, Given, Json, Observed, WaitOptions } from "./values.js";
"#;

/// In a request, a field with no value may be left out. In a reply it is null.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

struct Writer<'a> {
    source: &'a Source,
    /// Types that have been named, and are yet to be defined.
    due: Vec<String>,
}

pub fn module(source: &Source, queries: &[Op], roots: &[&str]) -> String {
    let mut writer = Writer { source, due: roots.iter().map(|name| name.to_string()).collect() };
    let (mut requests, mut table, mut methods) = (String::new(), String::new(), String::new());
    let commands = source.commands.iter().map(|op| (op, "Done"));
    for (op, wrapper) in commands.chain(queries.iter().map(|op| (op, "Answered"))) {
        let (Op { name, fields, reply, .. }, doc) = (op, comment(&op.doc, ""));
        let words = reply.split(|letter: char| !letter.is_alphanumeric());
        writer.due.extend(words.filter(|word| source.types.contains_key(*word)).map(String::from));

        let request = format!("{}Request", name.to_upper_camel_case());
        requests +=
            &format!("\n{doc}export type {request} = {};\n", writer.object(None, fields, Way::In, ""));
        table += &format!("  {name}: {{ request: {request}; reply: {wrapper}<{reply}> }};\n");

        let default =
            if fields.iter().all(|field| parts(&field.ty).0 == "Option" || field.serde.contains("default")) {
                " = {}"
            } else {
                ""
            };
        let waits = fields.iter().any(|field| field.name == "wait_ms");
        let (parameter, argument) = if waits { (", options?: WaitOptions", ", options") } else { ("", "") };
        methods += &format!(
            "\n{}  {}(request: {request}{default}{parameter}): Promise<{wrapper}<{reply}>> {{\n    \
             return this.call(\"{name}\", request{argument});\n  }}\n",
            comment(&op.doc, "  "),
            name.to_lower_camel_case(),
        );
    }
    let mut definitions = BTreeMap::new();
    while let Some(name) = writer.due.pop() {
        definitions.entry(name).or_insert_with_key(|name| writer.definition(name));
    }
    let definitions: String = definitions.into_values().collect();
    format!(
        "{HEAD}{definitions}{requests}\n/** Each op, by its name in the protocol. */\nexport interface Ops {{\n{table}}}\n\n\
         /** A method for each op. */\nexport abstract class Methods {{\n  \
         abstract call<Op extends keyof Ops>(op: Op, request: Ops[Op][\"request\"], options?: WaitOptions): \
         Promise<Ops[Op][\"reply\"]>;\n{methods}}}\n"
    )
}

impl Writer<'_> {
    fn definition(&mut self, name: &str) -> String {
        assert!(!self.source.ambiguous.iter().any(|other| other == name), "several types are named {name}");
        let definition =
            self.source.types.get(name).unwrap_or_else(|| panic!("{name} has no known JSON form"));
        let body = match &definition.shape {
            Shape::Fields(fields) if fields.is_empty() => " object".into(),
            Shape::Fields(fields) => format!(" {}", self.object(None, fields, Way::Out, "")),
            Shape::Variants(tag, variants) => {
                variants.iter().map(|it| self.variant(tag.as_deref(), it)).collect()
            }
        };
        let parameter = if definition.generic { "<C>" } else { "" };
        format!("\n{}export type {name}{parameter} ={body};\n", comment(&definition.doc, ""))
    }

    fn variant(&mut self, tag: Option<&str>, Variant { doc, word, fields }: &Variant) -> String {
        let tag = tag.map(|tag| format!("{tag}: \"{word}\""));
        let body = match (tag, fields) {
            (Some(tag), syn::Fields::Unit) => format!("{{ {tag} }}"),
            (Some(tag), syn::Fields::Named(fields)) => {
                self.object(Some(tag), &Field::all(fields), Way::Out, "    ")
            }
            (None, syn::Fields::Unit) => format!("\"{word}\""),
            (None, syn::Fields::Unnamed(inner)) if inner.unnamed.len() == 1 => {
                format!("{{ {word}: {} }}", self.ty(&inner.unnamed[0].ty, Way::Out))
            }
            _ => panic!("`{word}` is a kind of variant that is not handled"),
        };
        format!("\n{}  | {body}", comment(doc, "  "))
    }

    fn object(&mut self, tag: Option<String>, fields: &[Field], way: Way, indent: &str) -> String {
        let mut own = tag.map(|tag| format!("{indent}  {tag};\n")).unwrap_or_default();
        let mut flattened = String::new();
        for field in fields {
            let (name, ty) = (field.name.to_lower_camel_case(), self.ty(&field.ty, way));
            let may_be_absent = field.serde.contains("skip_serializing_if");
            assert!(
                !field.serde.contains("rename") && (may_be_absent || !field.serde.contains("skip")),
                "`{name}` is not handled"
            );
            if field.serde.contains("flatten") {
                flattened += &format!(" & {ty}");
                continue;
            }
            let optional = may_be_absent
                || (way == Way::In && (parts(&field.ty).0 == "Option" || field.serde.contains("default")));
            let (mark, or) = if optional { ("?", " | undefined") } else { ("", "") };
            own += &format!(
                "{}{indent}  {name}{mark}: {ty}{or};\n",
                comment(&field.doc, &format!("{indent}  "))
            );
        }
        format!("{{\n{own}{indent}}}{flattened}")
    }

    fn ty(&mut self, ty: &Type, way: Way) -> String {
        let (name, arguments) = parts(ty);
        let inner: Vec<_> = arguments.iter().map(|ty| self.ty(ty, way)).collect();
        match (name.as_str(), &inner[..]) {
            ("String" | "TaskId" | "Name" | "Text" | "Time" | "HostId" | "Digest", []) => "string".into(),
            ("u32" | "u64" | "usize" | "f64" | "Position" | "Usd" | "Balance", []) => "number".into(),
            ("Labels", []) => "Record<string, string>".into(),
            ("LabelChanges", []) => "Record<string, string | null>".into(),
            ("bool", []) => "boolean".into(),
            ("Data", []) => "Json".into(),
            ("By" | "Catalog" | "C", []) => name,
            ("Box", [inner]) => inner.clone(),
            ("Option", [inner]) if inner == "Json" => inner.clone(),
            ("Option", [inner]) => format!("{inner} | null"),
            ("Vec" | "BTreeSet", [inner]) => format!("{inner}[]"),
            ("BTreeMap", [key, value]) if key == "By" => format!("Partial<Record<By, {value}>>"),
            ("BTreeMap", [_, value]) => format!("Record<string, {value}>"),
            ("Observed", []) => format!("Observed<{}>", self.ty(&syn::parse_quote!(ParentRecord), way)),
            ("Observed", [inner]) => format!("Observed<{inner}>"),
            (_, inner) => {
                self.due.push(name.clone());
                let lenient = self.source.types.get(&name).is_some_and(|it| it.serde.contains("default"));
                match inner {
                    [inner] => format!("{name}<{inner}>"),
                    _ if lenient && way == Way::In => format!("Given<{name}>"),
                    _ => name,
                }
            }
        }
    }
}

/// A type's name and its arguments.
fn parts(ty: &Type) -> (String, Vec<&Type>) {
    let Type::Path(path) = ty else { panic!("only named types are handled") };
    let last = path.path.segments.last().unwrap();
    let PathArguments::AngleBracketed(list) = &last.arguments else {
        return (last.ident.to_string(), Vec::new());
    };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    (last.ident.to_string(), types.collect())
}

fn comment(doc: &str, indent: &str) -> String {
    if doc.is_empty() { String::new() } else { format!("{indent}/** {doc} */\n") }
}
