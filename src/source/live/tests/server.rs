//! A small API server on loopback, which can be told to misbehave.

use std::{
    collections::BTreeMap,
    io::{
        BufRead, BufReader, Read, Write, {self},
    },
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
};

use serde_json::{Value, json};

use crate::{model::Kind, testing::yaml};

const PAGE: usize = 2;

/// A request's line and headers, in lower case.
#[derive(Clone, Debug)]
pub struct Request(pub String);

impl Request {
    pub fn has(&self, text: &str) -> bool {
        self.0.contains(&text.to_lowercase())
    }

    pub fn path(&self) -> &str {
        self.0.split([' ', '?']).nth(1).unwrap()
    }

    pub fn lists(&self, plural: &str) -> bool {
        self.path().ends_with(plural)
            && !self.has("watch=true")
            && !self.has("labelSelector")
            && !self.has("spec.nodeName")
    }

    pub fn watches(&self, plural: &str) -> bool {
        self.path().ends_with(plural) && self.has("watch=true")
    }

    fn number(&self, name: &str) -> Option<usize> {
        self.0.split_once(name)?.1.split(['&', ' ']).next()?.parse().ok()
    }
}

#[derive(Clone)]
pub enum Answer {
    Status(u16),
    Body(String),
    Hang,
    /// Half of the right answer, and then nothing.
    HangMidway,
    /// Half of the right answer, and then the connection closes.
    BreakMidway,
    HangUp,
}

type Script = Box<dyn FnMut(&Request) -> Option<Answer> + Send>;

#[derive(Default)]
struct State {
    objects: BTreeMap<(&'static str, String, String), Value>,
    /// An event's version is its position, from 1.
    log: Vec<(&'static str, Value)>,
    compacted: usize,
    /// Raised to break every watch.
    epoch: usize,
    is_stopped: bool,
    script: Option<Script>,
    requests: Vec<Request>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Server {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start(objects: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        server.put(objects);
        let shared = server.shared.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.lock().is_stopped) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(socket));
            }
        });
        server
    }

    pub fn put(&self, objects: &str) {
        self.change("MODIFIED", objects);
    }

    pub fn delete(&self, objects: &str) {
        self.change("DELETED", objects);
    }

    fn change(&self, verb: &str, objects: &str) {
        let mut state = self.shared.lock();
        for mut object in yaml::<Vec<Value>>(objects) {
            let plural = Kind::named(object["kind"].as_str().unwrap()).unwrap().plural();
            object["metadata"]["resourceVersion"] = (state.log.len() + 1).to_string().into();
            let field = |name| object["metadata"][name].as_str().unwrap_or_default().to_owned();
            let key = (plural, field("namespace"), field("name"));
            state.log.push((plural, json!({"type": verb, "object": object})));
            if verb == "DELETED" {
                state.objects.remove(&key)
            } else {
                state.objects.insert(key, object)
            };
        }
        self.shared.changed.notify_all();
    }

    /// `script` answers in the server's place, where it wants to.
    pub fn script(&self, script: impl FnMut(&Request) -> Option<Answer> + Send + 'static) {
        self.shared.lock().script = Some(Box::new(script));
    }

    pub fn behave(&self) {
        self.shared.lock().script = None;
    }

    pub fn break_watches(&self) {
        self.shared.lock().epoch += 1;
        self.shared.changed.notify_all();
    }

    /// Forgets the past, so that resuming a watch gets 410.
    pub fn compact(&self) {
        let mut state = self.shared.lock();
        state.compacted = state.log.len();
    }

    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.shared.lock().requests.iter().filter(|it| wanted(it)).cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.state.lock().into_iter().for_each(|mut state| state.is_stopped = true);
        self.shared.changed.notify_all();
        // Wakes the listener.
        drop(TcpStream::connect(self.address));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut socket: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&socket).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let request = Request(head.join("\n").to_lowercase());
        if head.is_empty() {
            return Ok(());
        }
        let mut state = self.lock();
        state.requests.push(request.clone());
        let answer = state.script.as_mut().and_then(|script| script(&request));
        let (honest, epoch) = (state.answer(&request), state.epoch);
        drop(state);

        // It plays the proxy too: what comes through the tunnel is the next request.
        if request.0.starts_with("connect") {
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return self.serve(socket);
        }
        let half = &honest[..honest.len() / 2];
        match &answer {
            None if request.has("watch=true") => return self.watch(socket, &request, epoch),
            None => respond(&socket, 200, honest.len(), &honest)?,
            Some(Answer::Body(body)) => respond(&socket, 200, body.len(), body)?,
            Some(Answer::Status(code)) => {
                let body = json!({"code": code, "message": "scripted \x1b[2J"}).to_string();
                respond(&socket, *code, body.len(), &body)?;
            }
            Some(Answer::HangMidway | Answer::BreakMidway) => {
                respond(&socket, 200, honest.len(), half)?
            }
            Some(Answer::Hang | Answer::HangUp) => {}
        }
        if matches!(answer, Some(Answer::Hang | Answer::HangMidway)) {
            socket.read_to_end(&mut Vec::new())?;
        }
        Ok(())
    }

    fn watch(&self, mut socket: TcpStream, request: &Request, epoch: usize) -> io::Result<()> {
        socket.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
        let (mut version, mut state) = (request.number("resourceversion=").unwrap(), self.lock());
        if version < state.compacted {
            return writeln!(socket, "{}", json!({"type": "ERROR", "object": {"code": 410}}));
        }
        while state.epoch == epoch && !state.is_stopped {
            for (_, event) in state.log[version..].iter().filter(|it| request.watches(it.0)) {
                writeln!(socket, "{event}")?;
            }
            version = state.log.len();
            state = self.changed.wait(state).unwrap();
        }
        Ok(())
    }
}

impl State {
    /// Like the real one, it answers in one piece for version 0, and otherwise in pages.
    fn answer(&self, request: &Request) -> String {
        if request.path().ends_with("/version") {
            return json!({"gitVersion": "v1.33.4"}).to_string();
        }
        let is_chosen = |(plural, namespace, _): &(&str, String, String), object: &Value| {
            request.path().ends_with(&format!("/{plural}"))
                && (!request.has("/namespaces/")
                    || request.has(&format!("/namespaces/{namespace}/")))
                && !(request.has("spec.nodeName") && object["spec"]["nodeName"].is_string())
        };
        let chosen: Vec<_> =
            self.objects.iter().filter(|(key, it)| is_chosen(key, it)).map(|it| it.1).collect();
        let from = request.number("continue=").unwrap_or(0);
        let to = if request.has("resourceVersion=0") {
            chosen.len()
        } else {
            chosen.len().min(from + PAGE)
        };
        let next = if to < chosen.len() { to.to_string() } else { String::new() };
        let metadata = json!({"resourceVersion": self.log.len().to_string(), "continue": next});
        json!({"metadata": metadata, "items": chosen[from..to]}).to_string()
    }
}

fn respond(mut socket: &TcpStream, code: u16, length: usize, body: &str) -> io::Result<()> {
    let head =
        format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    socket.write_all((head + body).as_bytes())
}
