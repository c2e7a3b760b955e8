//! `.j2` prompts. Every file that one includes is read through the database, so it is tracked and confined.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};

use minijinja::value::Serde;
use minijinja::{ErrorKind, Value};
use serde_json::json;

use super::jinja;
use crate::db::{Db, Fence, Miss, Place, Reader, Traced};
use crate::diagnostic::{Code, File};
use crate::resolve::{self, Id};
use crate::source::SIZE_LIMIT;
use crate::syntax::env;

/// Enough for minijinja's own limit on recursion.
const STACK_BYTES: usize = 32 << 20;

/// Rendered text in runs, each with the path of the file that wrote it.
pub type Runs = Vec<(String, String)>;

/// Empty if the agent's prompt is not a template.
#[salsa::tracked]
pub fn expand_template(db: &dyn Db, id: Id<'_>) -> Traced<Runs> {
    Reader::trace(db, |r| {
        let brief = resolve::brief(db, id);
        let Some(fence) = &brief.template else { return Runs::new() };
        let role = json!({"id": brief.id, "name": brief.name, "description": brief.description});
        let context = Value::from(Serde(json!({"vars": r.consult(resolve::config(db)).vars, "role": role})));
        let main = File::new(&brief.prompt_path, brief.prompt.clone());
        let mut files = BTreeMap::from([(main.path.clone(), main.clone())]);
        let rendered = render(&main.path, context, |name| {
            let file = files.get(name).cloned().or_else(|| include(r, fence, name))?;
            Some(files.entry(name.to_owned()).or_insert(file).text.to_string())
        });
        let runs = rendered.unwrap_or_else(|error| {
            let mut problem = jinja::diagnostic(&error, |name| files.get(name).cloned());
            problem.file.get_or_insert_with(|| main.path.clone());
            problem.help = match error.kind() {
                ErrorKind::TemplateNotFound => Some("name a file by its path from the root".to_owned()),
                _ if problem.code == Code::InvalidTemplate => {
                    Some("a template sees `role` and the `vars` of `rolebox.yaml`".to_owned())
                }
                _ => None,
            };
            r.report(problem);
            Runs::new()
        });
        // After rendering, so that a value is never read as a template.
        let with_env = |(name, text): (String, String)| {
            let file = files.get(&name).unwrap_or(&main);
            (file.path.clone(), env::expand(&text.into(), &file.top(), &db.world().env, &mut r.diagnostics).to_string())
        };
        runs.into_iter().map(with_env).collect()
    })
}

/// An installed role's root is its own folder.
fn include(r: &mut Reader, fence: &Fence, name: &str) -> Option<Arc<File>> {
    let top = if let Fence::Package(folder) = fence { folder } else { "" };
    let top = Place { shown: top.to_owned(), real: top.to_owned(), is_folder: true, fence: fence.clone() };
    let place = r.locate(&top, name).inspect_err(|miss: &Miss| r.diagnostics.extend(miss.diagnostic(name))).ok()?;
    (!place.is_folder).then(|| r.text(&place))?.cloned()
}

/// minijinja's loader may not borrow, and a query may not leave its thread. So the template runs on another thread, and
/// asks this one for each file.
fn render(name: &str, context: Value, mut load: impl FnMut(&str) -> Option<String>) -> Result<Runs, minijinja::Error> {
    let (ask, questions) = mpsc::channel::<String>();
    let (answer, answers) = mpsc::channel();
    let answers = Mutex::new(answers);
    let work = move || {
        let mut environment = jinja::environment();
        environment.set_loader(move |name| {
            Ok(ask.send(name.to_owned()).ok().and_then(|()| answers.lock().ok()?.recv().ok()?))
        });
        let (text, spans) = environment.get_template(name)?.render_with_spans(context)?;
        if text.len() > SIZE_LIMIT {
            return Err(ErrorKind::WriteFailure.into());
        }
        let run = |spans: &[minijinja::OutputSpan]| {
            (spans[0].name().to_owned(), spans.iter().filter_map(|span| text.get(span.output_range())).collect())
        };
        Ok(spans.chunk_by(|a, b| a.name() == b.name()).map(run).collect())
    };
    std::thread::scope(|scope| {
        let failed = || minijinja::Error::new(ErrorKind::InvalidOperation, "the template could not be run");
        let worker =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map_err(|_| failed())?;
        questions.iter().for_each(|name| drop(answer.send(load(&name))));
        worker.join().unwrap_or_else(|_| Err(failed()))
    })
}
