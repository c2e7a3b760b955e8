//! `|loop|`: each round in a new child conversation.
//!
//! The two sides take turns. When the parent goes idle the next round starts, and when a round goes idle its result is
//! sent to the parent.

use serde::Serialize;
use serde_json::json;

use super::OWN_MESSAGE;
use super::conversation::Conversation;
use super::tasks::{Kind, Status, Task, Tasks};
use crate::diagnostic::Diagnostic;
use crate::graph::{Event, Phase, Step};

pub const LOOP: &str = "loop";
const DEFAULT_ROUNDS: u64 = 5;
const MAX_ROUNDS: u64 = 50;

/// What the client is asked to do.
#[derive(Debug, Serialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub enum Action {
    Send {
        session: String,
        agent: String,
        text: String,
    },
    /// Make a child conversation, and send it `text` marked with `task`.
    Spawn {
        parent: String,
        agent: String,
        title: String,
        text: String,
        task: String,
    },
    Abort {
        session: String,
    },
}

fn running_loop(tasks: &Tasks, session: &str) -> Option<usize> {
    tasks.newest(|task| task.kind == Kind::Loop && task.status == Status::Running && task.parent_session_id == session)
}

fn running_round(tasks: &Tasks, of: usize) -> Option<usize> {
    tasks.newest(|task| task.status == Status::Running && task.parent_task_id.as_ref() == Some(&tasks.all[of].id))
}

/// Stops the loop that a conversation runs, if any, and says so.
pub fn stop(
    tasks: &mut Tasks,
    session: &str,
    status: Status,
    actions: &mut Vec<Action>,
) -> Result<Option<String>, Diagnostic> {
    let Some(at) = running_loop(tasks, session) else { return Ok(None) };
    if let Some(round) = running_round(tasks, at) {
        actions.extend(tasks.all[round].session_id.clone().map(|session| Action::Abort { session }));
        tasks.end(round, status)?;
    }
    tasks.end(at, status)?;
    let (all, done, _) = tasks.all[at].rounds.unwrap_or_default();
    Ok(Some(format!("The loop stopped after {done} of {all} rounds. `|loop| resume` goes on from there.")))
}

/// Starts or resumes a loop if this user message started the function.
pub fn begin(conversation: &mut Conversation, tasks: &mut Tasks, step: &mut Step) -> Result<(), Diagnostic> {
    let Some(own) = conversation.state.live(LOOP).filter(|own| own.phase == Phase::Active) else { return Ok(()) };
    let (text, session) = (step.text.clone().unwrap_or_default(), conversation.record.session_id.clone());
    let given = |name: &str| {
        let default = || conversation.graph.functions.get(LOOP)?.params.get(name).map(|it| &it.value);
        own.arguments.get(name).or_else(default).map_or(String::new(), |value| value.to_lowercase())
    };
    let at = if text.trim().is_empty() || text.trim().eq_ignore_ascii_case("resume") {
        let is_unfinished = |task: &Task| {
            task.kind == Kind::Loop && task.status != Status::Completed && task.agent == conversation.graph.agent
        };
        let found = tasks
            .newest(|task| is_unfinished(task) && task.parent_session_id == session)
            .or_else(|| tasks.newest(is_unfinished));
        let Some(at) = found else {
            conversation.state.functions.remove(LOOP);
            step.notices.push("There is no loop to resume. Put the task after the prefix.".to_owned());
            return Ok(());
        };
        running_round(tasks, at).map(|round| tasks.end(round, Status::Cancelled)).transpose()?;
        (tasks.all[at].status, tasks.all[at].parent_session_id) = (Status::Running, session);
        at
    } else {
        let rounds = Some(read_arguments(&given("iterations"), &given("mode"), &mut step.notices));
        tasks.start(Task {
            kind: Kind::Loop,
            agent: conversation.graph.agent.clone(),
            description: text,
            parent_session_id: session,
            rounds,
            ..Task::default()
        })?
    };
    let (all, _, inherits) = tasks.all[at].rounds.unwrap_or_default();
    let arguments = [("iterations", all.to_string()), ("mode", if inherits { "inherit" } else { "fresh" }.to_owned())];
    conversation
        .state
        .live_mut(LOOP)
        .into_iter()
        .for_each(|own| own.arguments.extend(arguments.clone().map(|(name, value)| (name.to_owned(), value))));
    Ok(())
}

fn read_arguments(iterations: &str, mode: &str, notices: &mut Vec<String>) -> (u64, u64, bool) {
    let is_mode = |word: &str| ["", "inherit", "fresh"].contains(&word);
    let rounds = match iterations.parse::<u64>() {
        Ok(rounds @ 1..=MAX_ROUNDS) => rounds,
        Err(_) if is_mode(iterations) => DEFAULT_ROUNDS,
        asked => {
            let rounds = asked.map_or(DEFAULT_ROUNDS, |rounds| rounds.clamp(1, MAX_ROUNDS));
            notices.push(format!("A loop has 1 to {MAX_ROUNDS} rounds, not `{iterations}`. This one has {rounds}."));
            rounds
        }
    };
    notices.extend(
        (!is_mode(mode)).then(|| format!("A loop's mode is `inherit` or `fresh`, not `{mode}`. This one inherits.")),
    );
    (rounds, 0, mode != "fresh" && iterations != "fresh")
}

/// At the parent's idle: starts the next round, or completes the loop after the last.
pub fn advance(conversation: &mut Conversation, tasks: &mut Tasks) -> Result<Option<Action>, Diagnostic> {
    let Some(at) =
        running_loop(tasks, &conversation.record.session_id).filter(|&at| running_round(tasks, at).is_none())
    else {
        return Ok(None);
    };
    let whole = tasks.all[at].clone();
    let (all, done, inherits) = whole.rounds.unwrap_or_default();
    if done >= all {
        conversation.step(&Event::Handler { function: LOOP.to_owned(), state: <_>::default(), complete: true })?;
        return tasks.end(at, Status::Completed).map(|()| None);
    }
    let last = tasks.checkpoints(at)?.pop().and_then(|checkpoint| tasks.newest(|task| checkpoint["taskId"] == task.id));
    let seed = last.filter(|_| inherits).map(|round| tasks.result(round)).transpose()?.flatten();
    let seed = seed.map_or(String::new(), |summary| format!("\n\nThe round before this one reported:\n\n{summary}"));
    let title = format!("Round {} of {all}", done + 1);
    let text = format!(
        "{title}. Do this task, and end with a summary of what you changed and what is left.\n\n{}{seed}",
        whole.description
    );
    tasks.progress(at, "running", done * 100 / all, &title)?;
    let (agent, parent) = (whole.agent, whole.parent_session_id);
    let round = Task {
        kind: Kind::Round,
        agent: agent.clone(),
        description: title.clone(),
        parent_session_id: parent.clone(),
        parent_task_id: Some(whole.id),
        ..Task::default()
    };
    let round = tasks.start(round)?;
    Ok(Some(Action::Spawn { parent, agent, title, text, task: tasks.all[round].id.clone() }))
}

/// At a round's idle: records it, and reports to the parent.
pub fn report(tasks: &mut Tasks, round: usize) -> Result<Option<Action>, Diagnostic> {
    let task = tasks.all[round].clone();
    let Some(at) = tasks.newest(|whole| Some(&whole.id) == task.parent_task_id.as_ref()) else { return Ok(None) };
    let (all, done, inherits) = tasks.all[at].rounds.unwrap_or_default();
    tasks.end(round, Status::Completed)?;
    tasks.all[at].rounds = Some((all, done + 1, inherits));
    let checkpoint = json!({
        "phase": task.description,
        "round": done + 1,
        "remainingRounds": all.saturating_sub(done + 1),
        "taskId": task.id,
        "timestamp": tasks.all[round].updated_at,
    });
    [at, round].into_iter().try_for_each(|task| tasks.checkpoint(task, checkpoint.clone()))?;
    let rest = task.result_file.map_or(String::new(), |file| format!("\n\n(Cut short. All of it is in `{file}`.)"));
    let next = if done + 1 < all {
        "The next round starts when you have."
    } else {
        "That was the last round, so sum up the whole loop."
    };
    let result = task.result.unwrap_or_else(|| "(It gave no summary.)".to_owned());
    let text = format!(
        "{OWN_MESSAGE} {} is done. Tell the user its result in brief. {next}\n\n{result}{rest}",
        task.description
    );
    Ok(Some(Action::Send { session: task.parent_session_id, agent: task.agent, text }))
}
