//! `process.Process`: commands and terminals.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_http::App;
use fumehood_service::{
    CommandEvent, Error, Follower, InSession, Outcome, Process, ProcessRequest, Pty, Signal,
};
use fumehood_types::{Status, Stream};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access::Sandbox;
use super::failure::Failure;
use super::from_home;
use super::rpc::{Incoming, Messages, streaming, unary};

const MAX_TAG_BYTES: usize = 256;
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
const MISSED: &[u8] = b"\n[Fumehood: output is missing here, because it was not read in time]\n";

pub(super) fn routes() -> Router<App> {
    let keep_alive = || json!({"event": {"keepalive": {}}});
    Router::new()
        .route("/process.Process/Start", streaming(start, keep_alive))
        .route("/process.Process/Connect", streaming(connect, keep_alive))
        .route(
            "/process.Process/StreamInput",
            streaming(stream_input, keep_alive),
        )
        .route("/process.Process/List", unary(list))
        .route("/process.Process/SendInput", unary(send_input))
        .route("/process.Process/CloseStdin", unary(close_input))
        .route("/process.Process/SendSignal", unary(send_signal))
        .route("/process.Process/Update", unary(resize))
}

#[derive(Deserialize)]
struct Start {
    process: Config,
    pty: Option<Terminal>,
    tag: Option<String>,
    stdin: Option<bool>,
}

#[derive(Deserialize, Serialize)]
struct Config {
    cmd: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    envs: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terminal {
    size: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Size {
    cols: u16,
    rows: u16,
}

impl From<Terminal> for Pty {
    fn from(Terminal { size }: Terminal) -> Self {
        Self {
            rows: size.rows,
            columns: size.cols,
        }
    }
}

async fn start(
    Sandbox { session, .. }: Sandbox,
    mut incoming: Incoming,
) -> Result<Messages, Failure> {
    let wanted: Start = incoming.only().await?;
    if wanted
        .tag
        .as_ref()
        .is_some_and(|tag| tag.len() > MAX_TAG_BYTES)
    {
        return Err(Failure::invalid(format!(
            "a tag is at most {MAX_TAG_BYTES} bytes long"
        )));
    }
    let note =
        json!({"config": wanted.process, "tag": wanted.tag, "is_terminal": wanted.pty.is_some()});
    let config = wanted.process;
    let request = ProcessRequest {
        argv: Some([config.cmd].into_iter().chain(config.args).collect()),
        cwd: config.cwd.as_deref().map(from_home),
        env: Some(config.envs),
        stdin: Some(wanted.stdin != Some(false)),
        pty: wanted.pty.map(Into::into),
        timeout_seconds: incoming.timeout.map(|span| span.as_secs_f64()),
        background: Some(true),
        note,
        ..ProcessRequest::default()
    };
    let process = session.start_process(request).await?;
    Ok(follow(session, &process, process.command.follow(0)))
}

/// A message about a running process, which it selects by pid or tag.
#[derive(Deserialize)]
struct ProcessMessage {
    process: Selector,
    input: Option<Input>,
    signal: Option<String>,
    pty: Option<Terminal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Selector {
    Pid(u32),
    Tag(String),
}

/// In base64.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Input {
    Stdin(String),
    Pty(String),
}

async fn running(session: &InSession) -> impl Iterator<Item = Process> + use<> {
    let all = session.processes().await.into_iter();
    all.filter(|process| process.command.outcome().is_none())
}

async fn find(session: &InSession, selector: &Selector) -> Result<Process, Failure> {
    let found = running(session).await.find(|process| match selector {
        Selector::Pid(pid) => process.command.pid == *pid,
        Selector::Tag(tag) => process.note["tag"] == *tag,
    });
    let message = "no running command has that pid or tag";
    found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, message))
}

/// As at E2B, it gets only what is printed from now on.
async fn connect(
    Sandbox { session, .. }: Sandbox,
    mut incoming: Incoming,
) -> Result<Messages, Failure> {
    let request: ProcessMessage = incoming.only().await?;
    let process = find(&session, &request.process).await?;
    let follower = process.command.follow(process.command.position());
    Ok(follow(session, &process, follower))
}

fn follow(session: InSession, process: &Process, follower: Follower) -> Messages {
    let is_terminal = process.note["is_terminal"] == true;
    let data = move |stream: Stream, bytes: &[u8]| {
        let field = match stream {
            _ if is_terminal => "pty",
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        };
        Ok(json!({"data": {field: BASE64_STANDARD.encode(bytes)}}))
    };
    let rest = stream::unfold(
        Some((session, process.clone(), follower)),
        move |state| async move {
            let (session, process, mut follower) = state?;
            let event = match follower.next().await {
                None => data(Stream::Stderr, MISSED),
                Some(CommandEvent::Output(chunk)) => data(chunk.stream, &chunk.bytes),
                Some(CommandEvent::Ended(_)) if session.ending().is_cancelled() => {
                    return Some((Err(Failure::cut_short()), None));
                }
                Some(CommandEvent::Ended(outcome)) => {
                    process.ended().await;
                    return Some((end(&outcome), None));
                }
            };
            Some((event, Some((session, process, follower))))
        },
    );
    stream::iter([Ok(json!({"start": {"pid": process.command.pid}}))])
        .chain(rest)
        .map(|event| event.map(|event| json!({"event": event})))
        .boxed()
}

fn end(outcome: &Outcome) -> Result<Value, Failure> {
    let reason = outcome.error.as_ref().map_or("", |error| &error.message);
    let code = outcome.exit_code.unwrap_or(-1);
    let status = format!("exit status {code}");
    Ok(json!({"end": match outcome.status {
        Status::Timeout => return Err(Failure::new(StatusCode::GATEWAY_TIMEOUT, reason)),
        Status::Success => json!({"exitCode": 0, "exited": true, "status": status}),
        Status::Error => json!({"exitCode": code, "exited": true, "status": status, "error": status}),
        _ => json!({"exitCode": -1, "exited": false, "status": reason, "error": reason}),
    }}))
}

async fn list(sandbox: Sandbox, _: Value) -> Result<Value, Failure> {
    let described = running(&sandbox.session).await.map(|process| {
        let Process { command, note, .. } = &process;
        json!({"pid": command.pid, "tag": note["tag"], "config": note["config"]})
    });
    Ok(json!({"processes": described.collect::<Vec<_>>()}))
}

async fn write(process: &Process, input: Option<Input>) -> Result<(), Failure> {
    let (Input::Stdin(encoded) | Input::Pty(encoded)) =
        input.ok_or_else(|| Failure::invalid("the message has no input"))?;
    let bytes = BASE64_STANDARD.decode(encoded);
    let bytes = bytes.map_err(|_| Failure::invalid("the input must be base64"))?;
    let written = process.command.write(&bytes, false).await;
    Ok(written.map_err(Error::from)?)
}

async fn send_input(sandbox: Sandbox, request: ProcessMessage) -> Result<Value, Failure> {
    let process = find(&sandbox.session, &request.process).await?;
    write(&process, request.input).await?;
    Ok(json!({}))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum InputEvent {
    Start { process: Selector },
    Data { input: Option<Input> },
    Keepalive {},
}

async fn stream_input(sandbox: Sandbox, mut incoming: Incoming) -> Result<Messages, Failure> {
    let mut chosen = None;
    while let Some(event) = incoming.next().await? {
        match event {
            InputEvent::Start { process } => chosen = Some(find(&sandbox.session, &process).await?),
            InputEvent::Data { input } => {
                let unchosen = || Failure::invalid("the first message must be `start`");
                write(chosen.as_ref().ok_or_else(unchosen)?, input).await?;
            }
            InputEvent::Keepalive {} => {}
        }
    }
    Ok(stream::iter([Ok(json!({}))]).boxed())
}

async fn close_input(sandbox: Sandbox, request: ProcessMessage) -> Result<Value, Failure> {
    let command = find(&sandbox.session, &request.process).await?.command;
    command.write(&[], true).await.map_err(Error::from)?;
    Ok(json!({}))
}

async fn send_signal(sandbox: Sandbox, request: ProcessMessage) -> Result<Value, Failure> {
    let process = find(&sandbox.session, &request.process).await?;
    match request.signal.as_deref() {
        Some("SIGNAL_SIGTERM") => process.command.signal(Signal::TERM),
        Some("SIGNAL_SIGKILL") => {
            process.command.signal(Signal::KILL);
            // A client expects it to be gone by its next call.
            let _ = tokio::time::timeout(KILL_TIMEOUT, process.ended()).await;
        }
        _ => {
            return Err(Failure::invalid(
                "signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL",
            ));
        }
    }
    Ok(json!({}))
}

async fn resize(sandbox: Sandbox, request: ProcessMessage) -> Result<Value, Failure> {
    let process = find(&sandbox.session, &request.process).await?;
    if let Some(terminal) = request.pty {
        let size = Pty::from(terminal).into();
        process.command.resize(size).map_err(Error::from)?;
    }
    Ok(json!({}))
}
