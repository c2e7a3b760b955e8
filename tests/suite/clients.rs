//! The real opencode, Claude Code and MCP SDK against a mock model. `tests/clients/run` installs them and runs these.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::examples::project_path;
use crate::mock_model::{MockModel, Request, read_http};
use crate::sandbox::{PATIENCE, Sandbox, document, role, wait_for};

/// A built root with a baker, a cook, and two different skills called `prep`.
fn bakery(settings: &str) -> Sandbox {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    assert!(
        !interfaces.contains("eth") && !interfaces.contains("wl"),
        "clients run on loopback only: use tests/clients/run"
    );
    let sandbox = Sandbox::new();
    sandbox.write(
        "rolebox.yaml",
        format!(
            "targets: opencode, claude\nevidence: {{test: 'echo tested*', lsp_diagnostics: 'echo typed*'}}\n{settings}"
        ),
    );
    let team = "subagents: [{name: mixer, description: MIXES, prompt: You mix., subagents: [{name: porter, description: d, prompt: You carry.}]}]";
    sandbox.write("roles/baker/role.yaml", role(&format!("color: red\nskills: prep\nfunctions: price, count\n{team}")));
    sandbox.write("roles/baker/skills/prep.md", document("BAKERS-PREP", "Sift."));
    sandbox.write(
        "roles/baker/functions/price.md",
        document("Price\nparams: {sign: EUR}", "In {sign}: $5.00 and $0. !`printf 'EXE%sTED' CU` @rolebox.yaml"),
    );
    sandbox.write(
        "roles/baker/functions/count.md",
        document("Count\nhandlers: count.js\ncontinue_until: state_eq(never=1)", "COUNTING"),
    );
    let handlers = "export const onIdle = (c) => c.state.set('n', (c.state.get('n') ?? 0) + 1);\nexport const shouldContinue = (c) => c.state.get('n') < 2;";
    sandbox.write("roles/baker/count.js", handlers);
    sandbox.write("roles/cook/role.yaml", "{name: Cook, description: COOKS, prompt: You cook., model: provider/x, skills: prep, tools: {Bash: false, Edit: false}}");
    sandbox.write("roles/cook/skills/prep.md", document("COOKS-PREP", "Chop."));
    assert_ne!(sandbox.json(&["build"])["written"], json!([]));
    assert!(sandbox.command("git").args(["init", "-q"]).status().unwrap().success());
    sandbox
}

fn installed(path: &str) -> std::path::PathBuf {
    project_path("tests/clients/node_modules").join(path)
}

struct Opencode {
    server: Child,
    port: u16,
    model: MockModel,
}

impl Drop for Opencode {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

impl Opencode {
    fn serve(sandbox: &Sandbox, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Opencode {
        let model = MockModel::start();
        // Without these it tries to install its plugin package, and waits for that to fail.
        for folder in [".opencode", "../home/.config/opencode"] {
            sandbox.write(&format!("{folder}/node_modules/.keep"), "");
            sandbox.write(
                &format!("{folder}/package-lock.json"),
                json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}).to_string(),
            );
        }
        let options = json!({"baseURL": format!("http://127.0.0.1:{}/v1", model.port), "apiKey": "none"});
        let provider = json!({"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {"tool_call": true}}}});
        let settings =
            json!({"model": "mock/m", "enabled_providers": ["mock"], "snapshot": false, "provider": provider});
        sandbox.write("../home/.config/opencode/opencode.json", settings.to_string());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = sandbox.command(installed("opencode-linux-x64/bin/opencode"));
        command.envs(
            ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
                .map(|what| (format!("OPENCODE_DISABLE_{what}"), "1")),
        );
        command.args(["serve", "--hostname", "127.0.0.1", "--port", &port.to_string()]).stdout(Stdio::piped());
        let mut opencode = Opencode { server: prepare(&mut command).spawn().unwrap(), port, model };
        let mut lines = std::io::BufRead::lines(std::io::BufReader::new(opencode.server.stdout.as_mut().unwrap()));
        assert!(lines.any(|line| line.unwrap().contains("listening")));
        opencode
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let body = body.to_string();
        write!(stream, "POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        let (status, body) = read_http(&stream).unwrap();
        assert!(status.contains(" 20"), "{path}: {status} {}", String::from_utf8_lossy(&body));
        serde_json::from_slice(&body).unwrap_or_default()
    }

    fn conversation(&self) -> String {
        self.post("/session", json!({"title": "t"}))["id"].as_str().unwrap().to_owned()
    }

    /// Sends a message or a command, waits for the turn, and returns what has reached the model since.
    fn send(&self, conversation: &str, kind: &str, body: Value) -> Vec<Request> {
        let before = self.model.requests().len();
        self.post(&format!("/session/{conversation}/{kind}"), body);
        self.model.requests().split_off(before)
    }

    fn say(&self, conversation: &str, agent: &str, text: &str) -> Vec<Request> {
        self.send(conversation, "message", json!({"agent": agent, "parts": [{"type": "text", "text": text}]}))
    }

    fn heard(&self, text: &str) -> Vec<Request> {
        self.model.requests().into_iter().filter(|request| request.user.contains(text)).collect()
    }
}

fn assert_inert(request: &Request) {
    let text = request.whole.replace('\u{2060}', "");
    assert!(text.contains("In EUR: $5.00 and $0.") && text.contains("Request: two loaves"), "{}", request.user);
    assert!(!text.contains("EXECUTED") && !text.contains("echo tested"));
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_loads_the_export() {
    let sandbox = bakery("");
    let opencode = Opencode::serve(&sandbox, |command| command);
    let cook = &opencode.say(&opencode.conversation(), "cook", "hello")[0];
    assert!(cook.system.contains("You cook.") && cook.tools.contains(&"read".to_owned()));
    assert!(
        !["bash", "edit", "write", "task"].iter().any(|tool| cook.tools.contains(&tool.to_string())),
        "{:?}",
        cook.tools
    );
    assert_eq!((cook.whole.matches("COOKS-PREP").count(), cook.whole.matches("BAKERS-PREP").count()), (1, 0));

    let call = |agent: &str, prompt: String| {
        format!("CALL task {}", json!({"subagent_type": agent, "description": "d", "prompt": prompt}))
    };
    let nested =
        call("baker--mixer", call("baker--mixer--porter", "carry".to_owned())).replacen("\"CALL ", "\"CALL\\u0020", 1);
    let requests = opencode.say(&opencode.conversation(), "baker", &nested);
    assert_eq!((requests[0].whole.matches("MIXES").count(), requests[0].whole.contains("COOKS")), (1, false));
    assert!(requests.iter().any(|request| request.system.contains("You carry.")));

    assert_inert(
        &opencode.send(
            &opencode.conversation(),
            "command",
            json!({"command": "baker--price", "arguments": "two loaves"}),
        )[0],
    );
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_runs_plan_execute_handlers_and_a_loop() {
    let sandbox = bakery("runtime: true");
    let opencode = Opencode::serve(&sandbox, |command| command);
    let chat = opencode.conversation();
    let injected = |request: &Request| {
        ["plan", "execute"]
            .map(|name| request.system.matches(&format!("<name>{name}</name>\n    <description>")).count())
    };
    let first = &opencode.say(&chat, "baker", "|plan| bread SAY ```plan\n- [ ] proof it\n```")[0];
    assert!(first.user.starts_with("bread"));
    assert_eq!(injected(first), [1, 0]);
    assert_eq!(injected(&opencode.say(&chat, "baker", "No, stop")[0]), [1, 0]);
    let approved = &opencode.say(&chat, "baker", "yes")[0];
    assert!(injected(approved) == [0, 1] && approved.system.contains("proof it"));

    // `price` is given a gate on approval, to show that a continuation is not one.
    sandbox.write(
        "roles/baker/functions/price.md",
        document("Price\ngate: user_approval\nparams: {sign: EUR}", "PRICING in {sign}"),
    );
    sandbox.write("functions/execute.md", document("E\nrequires_evidence: test, lsp_diagnostics\ncontinue_until: plan_todos_complete\ncontinue_max: 1\nobserve: {on: tool_after, tool: todowrite, sync_todos: true}", ""));
    sandbox.write("rolebox.yaml", sandbox.read("rolebox.yaml") + "\napproval: any");
    sandbox.json(&["build"]);
    opencode.say(&chat, "baker", r#"|price| CALL bash {"command": "echo tested && echo typed", "description": "d"}"#);
    let continued = wait_for("a continuation", || opencode.heard("`execute` is not finished").pop());
    assert!(injected(&continued) == [0, 1] && !continued.system.contains("PRICING"));
    let done = opencode.say(
        &chat,
        "baker",
        r#"CALL todowrite {"todos": [{"content": "proof it", "status": "completed", "priority": "high"}]}"#,
    );
    assert!(injected(done.last().unwrap()) == [0, 0] && done[0].system.contains("PRICING in EUR"));
    assert_eq!(opencode.heard("`execute` is not finished").len(), 1);

    let chat = opencode.conversation();
    opencode.send(&chat, "command", json!({"command": "baker--price", "arguments": "sign=GBP two loaves"}));
    let signalled = opencode.say(&chat, "baker", r#"CALL rolebox_signal {"type": "done"}"#);
    assert!(signalled[0].system.contains("PRICING in GBP") && signalled[1].results[0].contains("Raised `done`"));

    opencode.say(&opencode.conversation(), "baker", "|count| go");
    let is_complete = |monitor: Value| {
        monitor["sessions"]
            .as_array()?
            .iter()
            .any(|it| it["fns"][0]["name"] == "count" && it["fns"][0]["state"]["phase"] == "complete")
            .then_some(())
    };
    wait_for("the handler", || is_complete(sandbox.json(&["monitor"])));
    assert_eq!(opencode.heard("`count` is not finished").len(), 1);

    opencode.say(&opencode.conversation(), "baker", "|loop:3| tidy the shelf");
    wait_for("the loop", || (sandbox.json(&["monitor"])["tasks"][0]["status"] == "completed").then_some(()));
    let (rounds, tasks) = (opencode.heard("Do this task"), sandbox.json(&["monitor"])["tasks"].clone());
    assert_eq!((rounds.len(), opencode.heard("is done. Tell the user").len()), (3, 3));
    for (nth, round) in rounds.iter().enumerate() {
        assert!(round.user.starts_with(&format!("Round {} of 3", nth + 1)) && round.user.contains("tidy the shelf"));
        assert!(!round.system.contains("only orchestrates") && round.whole.matches("Do this task").count() == 1);
        assert!(nth == 0 || round.user.contains(tasks[nth]["result"].as_str().unwrap()));
    }
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_goes_on_when_rolebox_is_missing() {
    let sandbox = bakery("runtime: true");
    let opencode = Opencode::serve(&sandbox, |command| command.env("ROLEBOX_BIN", "/nonexistent"));
    let request = &opencode.say(&opencode.conversation(), "baker", "|plan| bread")[0];
    assert!(request.user.contains("bread") && request.system.contains("rolebox failed"));
}

fn claude(sandbox: &Sandbox, arguments: &[&str], prompt: &str) -> Vec<Request> {
    let model = MockModel::start();
    let mut command = sandbox.command(installed("@anthropic-ai/claude-code-linux-x64/claude"));
    command.env("ANTHROPIC_API_KEY", "none").env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{}", model.port));
    let ran = command
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .args(["-p", prompt])
        .args(arguments)
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    model.requests()
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_loads_the_export() {
    let sandbox = bakery("default_role: cook");
    let cook = &claude(&sandbox, &[], "hello")[0];
    assert!(
        cook.system.contains("You cook.")
            && cook.tools.contains(&"Read".to_owned())
            && cook.whole.contains("COOKS-PREP")
    );
    assert!(
        !["Bash", "Edit", "Write", "Agent"].iter().any(|tool| cook.tools.contains(&tool.to_string())),
        "{:?}",
        cook.tools
    );
    assert_inert(&claude(&sandbox, &["--agent", "baker"], "/baker--price two loaves")[0]);
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_runs_plan_and_execute() {
    let sandbox = bakery("runtime: true\ndefault_role: baker");
    // An agent's hooks run only in a folder that the user trusts.
    sandbox.write(
        "../home/.claude.json",
        json!({"projects": {sandbox.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}}}).to_string(),
    );
    assert!(
        claude(&sandbox, &[], "|plan| bread SAY ```plan\n- [ ] proof it\n```")[0].whole.contains("wants to see a plan")
    );
    let approved = &claude(&sandbox, &["--continue"], "yes")[0];
    assert!(
        approved.whole.contains("Carry out the approved plan")
            && approved.whole.matches("wants to see a plan").count() == 1
    );
    let worked = claude(&sandbox, &["--continue"], r#"CALL Bash {"command": "echo tested && echo typed"}"#);
    assert!(worked.last().unwrap().whole.contains("`execute` is not finished"));
    assert_eq!(claude(&sandbox, &["--continue"], "SAY ```plan\n- [x] proof it\n```").len(), 1);
    assert_eq!(sandbox.json(&["monitor"])["sessions"][0]["fns"][0]["state"]["phase"], "complete");

    let signalled = claude(
        &sandbox,
        &["--allowedTools", "mcp__rolebox__signal"],
        r#"|plan| CALL mcp__rolebox__signal {"type": "done"}"#,
    );
    assert!(signalled.iter().any(|request| request.whole.contains("Raised `done`")));
    let sessions = sandbox.json(&["monitor"])["sessions"].clone();
    assert!(sessions.as_array().unwrap().iter().any(|it| it["fns"][0]["state"]["signals"] == json!(["done"])));
}

#[test]
#[ignore = "needs the real clients"]
fn an_mcp_client_calls_each_tool() {
    let sandbox = bakery("default_role: baker");
    sandbox.write("workspaces/home/SOUL.md", "Calm.");
    std::os::unix::fs::symlink("../../rolebox.yaml", sandbox.root.join("workspaces/home/link")).unwrap();
    let calls = [
        ("signal", json!({"type": "done"}), "Raised"),
        ("function_graph", json!({"focus": "dependencies"}), "consumed by"),
        ("memory_write", json!({"kind": "fact", "content": "Rye rises slowly"}), "Stored"),
        ("memory_read", json!({"query": "rye"}), "rises slowly"),
        ("memory_read", json!({}), "Project Context"),
        ("workspace_write", json!({"path": "notes/a.md", "content": "One"}), "Wrote"),
        ("workspace_read", json!({"path": "notes/a.md"}), "One"),
        ("workspace_read", json!({}), "notes/"),
        ("workspace_read", json!({"path": "link"}), "error: `link` is hidden, or outside"),
        ("workspace_write", json!({"path": "../../x", "content": ""}), "error: `../../x` is hidden, or outside"),
    ];
    let ran = sandbox
        .command("node")
        .arg(project_path("tests/clients/mcp-client.js"))
        .arg(json!(calls).to_string())
        .output()
        .unwrap();
    let printed: Value =
        serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&ran.stderr)));
    assert_eq!(printed["tools"].as_array().unwrap().len(), 6);
    for (nth, (tool, _, expected)) in calls.iter().enumerate() {
        assert!(printed["answers"][nth].as_str().unwrap().contains(expected), "{tool}: {}", printed["answers"][nth]);
    }
}
