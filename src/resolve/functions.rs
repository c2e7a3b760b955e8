//! Each agent's set of functions.

use std::sync::{Arc, LazyLock};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Id;
use super::families::{Family, Member, member};
use super::lookup::{Layers, markdown_file};
use super::parse::parse_function;
use crate::db::{Aspect, Db, Place, Reader, Traced};
use crate::diagnostic::{Code, Diagnostic, File, Spanned, has_errors, quoted};
use crate::model::function::{BUILT_IN_PATH, Function};
use crate::source::path;
use crate::syntax::condition::{self, Atom};
use crate::syntax::fields::{Decoder, Name};

const BUILT_IN: [(&str, &str); 3] = [
    ("plan", include_str!("../../templates/functions/plan.md")),
    ("execute", include_str!("../../templates/functions/execute.md")),
    ("loop", include_str!("../../templates/functions/loop.md")),
];

static PARSED_BUILT_INS: LazyLock<[Arc<Function>; 3]> = LazyLock::new(|| {
    BUILT_IN.map(|(name, text)| {
        let file = File::new(format!("{BUILT_IN_PATH}/{name}.md"), text);
        Arc::new(Function::parse(&mut Decoder { file: &file, diagnostics: &mut Vec::new() }, name))
    })
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    RoleLocal,
    Global,
    BuiltIn,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub function: Arc<Function>,
    /// The name that the role lists, which is the file's.
    pub listed: String,
    pub origin: Origin,
    pub file: Option<Place>,
    /// The file that its body comes from, which is another if its own is empty.
    pub body_path: String,
}

impl Resolved {
    pub fn path(&self) -> &str {
        self.file.as_ref().map_or(self.function.name.loc.path(), |file| &file.real)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionSet {
    /// By the name that users type, in the agent's order.
    pub functions: IndexMap<String, Resolved>,
    /// What starts with the first event.
    pub automatic: IndexSet<String>,
    pub locked: IndexSet<String>,
}

#[salsa::tracked]
pub fn function_set(db: &dyn Db, id: Id<'_>) -> Traced<FunctionSet> {
    Reader::trace(db, |r| {
        let Some((family, member)) = member(r, id.text(db)) else { return FunctionSet::default() };
        let (mut set, lacking) = collect(r, member);
        let cited = Citations { set: &set, lacking: &lacking };
        let custom = custom_conditions(family, member);
        set.functions.values().for_each(|resolved| cited.check(r, &resolved.function, &custom));
        (set.automatic, set.locked) = cited.automatic(r, member);
        set
    })
}

/// The set, and the names that are absent from it for a reason already known.
fn collect(r: &mut Reader, member: &Member) -> (FunctionSet, FxHashSet<String>) {
    let layers = Layers::new(r, &member.home, "functions");
    let disabled = member.list(|role| &role.disable_functions);
    let mut lacking: FxHashSet<String> = disabled.iter().map(|name| name.value.clone()).collect();
    let built_in = BUILT_IN.map(|(name, _)| Spanned { value: name.to_owned(), loc: member.loc() });
    let (mut set, mut seen, mut by_lower_case) = (FunctionSet::default(), IndexSet::new(), FxHashMap::default());
    for name in built_in.iter().chain(member.list(|role| &role.functions)) {
        if !seen.insert(name.value.clone()) || lacking.contains(&name.value) {
            continue;
        }
        let Some(resolved) = resolve(r, &layers, member, name) else {
            lacking.insert(name.value.clone());
            continue;
        };
        let called = &resolved.function.name;
        if lacking.contains(&called.value) {
            seen.insert(called.value.clone());
        } else if let Some(other) = by_lower_case.insert(called.to_lowercase(), name.as_str()) {
            let message = format!(
                "the functions `{other}` and `{}` are both named `{}`, letter case aside",
                name.value, called.value
            );
            r.report(
                Diagnostic::new(Code::InvalidId, message).at(&called.loc).help("change `name`, or the file's name"),
            );
        } else {
            set.functions.insert(called.value.clone(), resolved);
        }
    }
    for name in disabled.iter().filter(|name| !seen.contains(&name.value)) {
        let problem = Diagnostic::new(Code::MissingTarget, format!("there is no function `{}` to disable", name.value));
        r.report(problem.at(&name.loc).help("remove it from the list").suggest(name, &seen));
    }
    (set, lacking)
}

fn resolve(r: &mut Reader, layers: &Layers, member: &Member, name: &Name) -> Option<Resolved> {
    let (found, problems) = r.apart(|r| {
        let mut candidates = candidates(r, layers, name);
        let mut first = candidates.next()?;
        if first.function.body.is_empty()
            && let Some(hidden) = candidates.find(|hidden| !hidden.function.body.is_empty())
        {
            Arc::make_mut(&mut first.function).body = hidden.function.body.clone();
            first.body_path = hidden.body_path;
        }
        Some(first)
    });
    if found.is_none() && !has_errors(&problems) {
        let problem =
            Diagnostic::new(Code::MissingFunction, format!("there is no function `{}`", name.value)).at(&name.loc);
        let help = format!(
            "create `{}/functions/{}.md`, or the same in the root's `functions/`",
            member.home.shown, name.value
        );
        let problem = layers.explain_missing(r, problem.help(help), name, &BUILT_IN.map(|(name, _)| name));
        r.report(problem);
    }
    r.diagnostics.extend(problems);
    found
}

/// Every definition of a name, the winner first. Reads only as far as it is asked.
fn candidates<'a>(r: &'a mut Reader, layers: &'a Layers, name: &'a str) -> impl Iterator<Item = Resolved> {
    let written = layers.folders().filter(|_| path::descends(name)).filter_map(move |(folder, is_own)| {
        let file = markdown_file(r, folder, name)?;
        let input = r.input(&file.real, Aspect::Text);
        let function = r.take(parse_function(r.db, input, name.to_owned())).clone();
        Some((function, if is_own { Origin::RoleLocal } else { Origin::Global }, Some(file)))
    });
    let built_in = BUILT_IN
        .iter()
        .position(|(known, _)| *known == name)
        .map(|at| (PARSED_BUILT_INS[at].clone(), Origin::BuiltIn, None));
    written.chain(built_in).map(|(function, origin, file): (Arc<Function>, _, Option<Place>)| {
        let body_path = file.as_ref().map_or(function.name.loc.path(), |file| &file.real).to_owned();
        Resolved { function, listed: name.to_owned(), origin, file, body_path }
    })
}

/// Every definition of a name that an agent can see, the winner first. `None` is the built-in one.
pub fn function_files(r: &mut Reader, member: &Member, listed: &str) -> Vec<Option<Place>> {
    let layers = Layers::new(r, &member.home, "functions");
    candidates(r, &layers, listed).map(|it| it.file).collect()
}

/// The definition whose body an agent's function of this name has.
pub fn body_lender(r: &mut Reader, id: &str, listed: &str) -> Option<Resolved> {
    let home = &member(r, id)?.1.home;
    let layers = Layers::new(r, home, "functions");
    candidates(r, &layers, listed).find(|it| !it.function.body.is_empty())
}

fn custom_conditions<'a>(family: &'a Family, member: &'a Member) -> Vec<&'a str> {
    family
        .lineage(member)
        .flat_map(|member| &member.layers)
        .flat_map(|layer| &layer.role.conditions)
        .map(String::as_str)
        .collect()
}

/// Checks the names that a set's functions and its role cite.
struct Citations<'a> {
    set: &'a FunctionSet,
    lacking: &'a FxHashSet<String>,
}

impl Citations<'_> {
    fn check(&self, r: &mut Reader, function: &Function, custom: &[&str]) {
        for name in function.requires.iter().filter(|name| !self.set.functions.contains_key(&name.value)) {
            r.report(self.lacks(Code::MissingFunction, "requires", name));
        }
        for name in
            function.transitions.iter().flat_map(|transition| transition.activate.iter().chain(&transition.deactivate))
        {
            let is_known = self.set.functions.contains_key(&name.value) || self.lacking.contains(&name.value);
            if !is_known && !function.is_built_in() {
                r.report(self.lacks(Code::MissingTarget, "has a transition to", name));
            }
        }
        for atom in function.conditions().flat_map(|condition| condition.atoms()) {
            if let Atom::Custom(name, _) = &atom.value
                && !custom.contains(&name.as_str())
            {
                let problem = Diagnostic::new(Code::InvalidCondition, format!("there is no condition `{name}`"));
                let help = format!(
                    "the conditions are {}, and the role's `extensions.conditions`",
                    quoted(condition::BUILT_IN)
                );
                r.report(
                    problem
                        .at(&atom.loc.narrow(name))
                        .help(help)
                        .suggest(name, condition::BUILT_IN.iter().chain(custom)),
                );
            }
        }
    }

    fn lacks(&self, code: Code, verb: &str, name: &Name) -> Diagnostic {
        let problem =
            Diagnostic::new(code, format!("this {verb} `{}`, which the agent does not have", name.value)).at(&name.loc);
        match self.set.functions.iter().find(|(_, resolved)| resolved.listed == name.value) {
            Some((called, _)) => problem.help(format!("that file names its function `{called}`")),
            None => problem.help("add it to the agent's `functions`").suggest(name, self.set.functions.keys()),
        }
    }

    /// What starts automatically, and which of those are locked.
    fn automatic(&self, r: &mut Reader, member: &Member) -> (IndexSet<String>, IndexSet<String>) {
        let role_locks = member.key(|role| role.locked).unwrap_or(false);
        let by_role = member.list(|role| &role.auto_activate).iter().map(|name| (name, role_locks, true));
        let functions = self.set.functions.values().map(|resolved| &resolved.function);
        let by_files =
            functions.flat_map(|function| function.auto_activate.iter().map(|name| (name, function.locked, false)));
        let (mut automatic, mut locked) = (IndexSet::new(), IndexSet::new());
        for (name, locks, is_by_role) in by_role.chain(by_files) {
            let by_file_name = || self.set.functions.values().find(|resolved| resolved.listed == name.value);
            match self.set.functions.get(&name.value).or_else(by_file_name) {
                Some(Resolved { function, .. }) => {
                    automatic.insert(function.name.value.clone());
                    locked.extend((locks || (is_by_role && function.locked)).then(|| function.name.value.clone()));
                }
                None if self.lacking.contains(&name.value) => {}
                None => r.report(self.lacks(Code::MissingFunction, "starts", name)),
            }
        }
        (automatic, locked)
    }
}
