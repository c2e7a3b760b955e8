//! A model on loopback that speaks OpenAI's and Anthropic's streaming protocols, and records what reaches it.
//!
//! It calls a tool for each `CALL name {json}` in the newest user message, one at a time, and then says what follows
//! `SAY`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub system: String,
    /// The newest message from the user, or from whoever plays that part.
    pub user: String,
    /// What tools have returned since then.
    pub results: Vec<String>,
    pub tools: Vec<String>,
    pub whole: String,
}

pub struct MockModel {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockModel {
    pub fn start() -> MockModel {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = MockModel { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = model.requests.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(stream, &requests)));
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// The first line and the body of an HTTP message.
pub fn read_http(stream: &TcpStream) -> Option<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((head.first()?.clone(), body))
}

fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks
            .iter()
            .map(|block| text(block.get("text").unwrap_or(&block["content"])))
            .collect::<Vec<_>>()
            .join("\n"),
        other => other.as_str().unwrap_or("").to_owned(),
    }
}

fn answer(mut stream: TcpStream, requests: &Mutex<Vec<Request>>) -> Option<()> {
    let (line, body) = read_http(&stream)?;
    let body: Value = serde_json::from_slice(&body).ok()?;
    let messages = body["messages"].as_array()?;
    let is_result = |message: &&Value| message["role"] == "tool" || message["content"][0]["type"] == "tool_result";
    let newest = messages.iter().rposition(|message| message["role"] == "user" && !is_result(&message))?;
    let systems = messages.iter().filter(|message| message["role"] == "system").map(|message| &message["content"]);
    let request = Request {
        system: systems.chain([&body["system"]]).map(text).collect(),
        user: text(&messages[newest]["content"]),
        results: messages[newest..].iter().filter(is_result).map(|message| text(&message["content"])).collect(),
        tools: body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| Some(it.get("function").unwrap_or(it)["name"].as_str()?.to_owned()))
            .collect(),
        whole: body.to_string(),
    };
    let mut requests = requests.lock().unwrap();
    let call = request.user.split("CALL ").skip(1).nth(request.results.len()).and_then(|call| {
        let (name, rest) = call.split_once(' ')?;
        Some((name.to_owned(), serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok()?.to_string()))
    });
    let said =
        request.user.rsplit_once("SAY ").map_or(format!("REPLY-{}.", requests.len()), |(_, said)| said.to_owned());
    let id = format!("id{}", requests.len());
    requests.push(request);
    let events = if line.contains("/messages") { anthropic(&id, call, &said) } else { openai(&id, call, &said) };
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{events}").ok()
}

fn openai(id: &str, call: Option<(String, String)>, said: &str) -> String {
    let (delta, reason) = match call {
        Some((name, arguments)) => (
            json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]}),
            "tool_calls",
        ),
        None => (json!({"role": "assistant", "content": said}), "stop"),
    };
    format!(
        "data: {}\n\ndata: [DONE]\n\n",
        json!({"id": id, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
    )
}

fn anthropic(id: &str, call: Option<(String, String)>, said: &str) -> String {
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": said}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}
