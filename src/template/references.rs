//! The names that an expression refers to.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{function, one_or_many};

/// Every parameter, pseudo parameter and resource named by a Ref, GetAtt or Sub inside `value`.
pub fn references(value: &Value) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    collect(value, &mut names);
    names
}

fn collect<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    match function(value).map(|(name, argument)| (name, one_or_many(argument))) {
        Some(("Ref" | "Fn::GetAtt", [Value::String(name), ..])) => drop(names.insert(name)),
        Some(("Fn::Sub", [Value::String(text), locals @ ..])) => {
            let variables = pieces(text).filter_map(|piece| piece.1);
            let global = variables.filter(|name| locals.first().is_none_or(|locals| locals.get(name).is_none()));
            names.extend(global.filter_map(|name| name.split('.').next()));
        }
        _ => {}
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, names)),
        Value::Object(entries) => entries.values().for_each(|entry| collect(entry, names)),
        _ => {}
    }
}

/// Splits the text of a Sub into literal runs, each with the variable that follows it.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        let Some((literal, rest)) = text.split_once("${") else {
            return Some((std::mem::take(&mut text), None)).filter(|piece| !piece.0.is_empty());
        };
        let (piece, rest) = match (rest.strip_prefix('!'), rest) {
            (Some(escaped), _) => ((&text[..literal.len() + 2], None), escaped),
            (None, rest) => {
                rest.split_once('}').map_or(((text, None), ""), |(name, rest)| ((literal, Some(name.trim())), rest))
            }
        };
        text = rest;
        Some(piece)
    })
}
