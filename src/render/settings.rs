//! An agent's settings and function definitions as YAML that reads well in a review.

use serde::Serialize;
use serde_json::Value;

use crate::model::access::Policy;
use crate::model::function::Function;
use crate::model::role::Mode;
use crate::resolve::{Agent, Setting};
use crate::syntax::yaml;

/// What a client is told about an agent besides its prompt.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    pub mode: Mode,
    pub model: Option<String>,
    pub variant: Option<String>,
    pub color: Option<String>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub permission: Option<Value>,
    pub tools: Option<Value>,
    /// `permission` and `tools` together.
    pub access: Policy,
}

impl Settings {
    pub fn of(agent: &Agent) -> Settings {
        fn value<T: Clone>(setting: &Option<Setting<T>>) -> Option<T> {
            setting.as_ref().map(|setting| setting.value.clone())
        }
        Settings {
            mode: agent.mode,
            model: value(&agent.model),
            variant: value(&agent.variant),
            color: value(&agent.color),
            temperature: value(&agent.temperature),
            top_p: value(&agent.top_p),
            permission: value(&agent.permission).map(|access| access.written),
            tools: value(&agent.tools).map(|access| access.written),
            access: agent.policy.clone(),
        }
    }
}

/// YAML without the top-level keys that are named, null, false or empty.
pub fn terse_yaml(value: impl Serialize, without: &[&str]) -> String {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    drop_empty(&mut value, without);
    yaml::to_string(&value)
}

pub fn drop_empty(value: &mut Value, without: &[&str]) {
    let is_empty = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null() || *other == false || *other == "",
    };
    if let Value::Object(fields) = value {
        fields.retain(|key, value| !without.contains(&key.as_str()) && !is_empty(value));
    }
}

/// A function's header with its defaults filled in, less what depends on the name that an agent lists it by.
pub fn function_header(function: &Function) -> String {
    let mut header = serde_json::to_value(function).unwrap_or_default();
    header["observe"].as_array_mut().into_iter().flatten().for_each(|observer| drop_empty(observer, &[]));
    for transition in header["transitions"].as_array_mut().into_iter().flatten() {
        if transition["when"].is_null() {
            transition["when"] = "gate".into();
        }
        drop_empty(transition, &[]);
    }
    terse_yaml(header, &["name", "auto_activate", "body"])
}
