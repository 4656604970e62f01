//! Runs a GraphQL query. As on GitHub, errors come with status 200, beside what data there is.

mod schema;

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::access::Caller;
use crate::world::World;
use schema::{Failure, Node, Resolved, Viewer};

type Selections<'q> = ast::SelectionSet<'q, &'q str>;

#[derive(Deserialize)]
pub(crate) struct Request {
    query: String,
    #[serde(default)]
    variables: Value,
}

pub(crate) fn answer(world: &World, caller: &Caller, request: &Request) -> Value {
    let document = match ast::parse_query(&request.query) {
        Ok(document) => document,
        Err(error) => return json!({"errors": [{"message": error.to_string()}]}),
    };
    let query = document.definitions.iter().find_map(|found| match found {
        Definition::Operation(OperationDefinition::Query(query)) => Some(&query.selection_set),
        _ => None,
    });
    let mut run = Run {
        viewer: Viewer { world, caller },
        definitions: &document.definitions,
        variables: &request.variables,
        errors: Vec::new(),
    };
    let data = query.ok_or_else(|| "No named query was found".into());
    match data.and_then(|query| run.object(&Node::Query, query, &[])) {
        Err(message) => json!({"errors": [{"message": message}]}),
        Ok(data) if run.errors.is_empty() => json!({"data": data}),
        Ok(data) => json!({"data": data, "errors": run.errors}),
    }
}

struct Run<'a, 'q> {
    viewer: Viewer<'a>,
    definitions: &'a [Definition<'q, &'q str>],
    variables: &'a Value,
    errors: Vec<Value>,
}

impl<'a, 'q> Run<'a, 'q> {
    /// Null if a field that cannot be null failed. An error means that the query is invalid.
    fn object(
        &mut self,
        node: &Node<'a>,
        selections: &'a Selections<'q>,
        path: &[Value],
    ) -> Result<Value, String> {
        let mut object = Map::new();
        for field in self.fields(selections)? {
            let key = field.alias.unwrap_or(field.name);
            let path = [path, &[key.into()]].concat();
            let arguments = self.arguments(field.arguments.iter().map(|(key, value)| (key, value)));
            let value = match self.viewer.resolve(node, field.name, &arguments) {
                Ok(resolved) => self.complete(resolved, &field.selection_set, &path)?,
                Err(Failure::Invalid(message)) => return Err(message),
                Err(Failure::Field {
                    kind,
                    message,
                    nullable,
                }) => {
                    let error = json!({"type": kind, "path": path, "message": message});
                    self.errors.push(error);
                    if !nullable {
                        return Ok(Value::Null);
                    }
                    Value::Null
                }
            };
            object.insert(key.into(), value);
        }
        Ok(object.into())
    }

    fn complete(
        &mut self,
        resolved: Resolved<'a>,
        selections: &'a Selections<'q>,
        path: &[Value],
    ) -> Result<Value, String> {
        match resolved {
            Resolved::Scalar(value) => Ok(value),
            Resolved::Object(node) => self.object(&node, selections, path),
            Resolved::List(nodes) => nodes
                .iter()
                .enumerate()
                .map(|(at, node)| self.object(node, selections, &[path, &[at.into()]].concat()))
                .collect(),
        }
    }

    /// The fields asked for, with fragments expanded.
    fn fields(
        &self,
        selections: &'a Selections<'q>,
    ) -> Result<Vec<&'a ast::Field<'q, &'q str>>, String> {
        let mut fields = Vec::new();
        for selection in &selections.items {
            match selection {
                Selection::Field(field) => fields.push(field),
                Selection::FragmentSpread(spread) => {
                    fields.extend(self.fields(self.fragment(spread.fragment_name)?)?);
                }
                Selection::InlineFragment(_) => {
                    return Err("The fake has no inline fragments".into());
                }
            }
        }
        Ok(fields)
    }

    fn fragment(&self, name: &str) -> Result<&'a Selections<'q>, String> {
        let found = self.definitions.iter().find_map(|found| match found {
            Definition::Fragment(fragment) if fragment.name == name => Some(fragment),
            _ => None,
        });
        let fragment = found.ok_or_else(|| format!("Fragment {name} was used, but not defined"))?;
        Ok(&fragment.selection_set)
    }

    fn arguments(
        &self,
        pairs: impl Iterator<Item = (&'a &'q str, &'a ast::Value<'q, &'q str>)>,
    ) -> Value {
        let converted = pairs.map(|(&name, value)| {
            let value = match value {
                ast::Value::Variable(variable) => self.variables[variable].clone(),
                ast::Value::Int(number) => number.as_i64().into(),
                ast::Value::String(text) => text.as_str().into(),
                ast::Value::Object(fields) => self.arguments(fields.iter()),
                other => other.to_string().into(),
            };
            (name, value)
        });
        converted.collect()
    }
}
