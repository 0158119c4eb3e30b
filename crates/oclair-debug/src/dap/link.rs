//! The connection between `oclair dap` and one launch: messages of the Debug Adapter Protocol, one to a line.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Value, json};

/// How long a stranger who connects can keep a launch waiting.
const GREETING_TIME: Duration = Duration::from_secs(5);

/// A port on this machine, and a secret that tells the debugged program from others who can reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    port: u16,
    secret: u64,
}

impl Address {
    /// Starts to listen on a free port.
    pub fn listen() -> io::Result<(Self, TcpListener)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok((Self { port, secret: RandomState::new().hash_one(port) }, listener))
    }

    /// The link to a launch, unless whoever has connected does not know the secret.
    pub fn admit(self, mut stream: TcpStream) -> Option<Link> {
        let mut secret = [0; 8];
        stream.set_read_timeout(Some(GREETING_TIME)).and_then(|()| stream.read_exact(&mut secret)).ok()?;
        stream.set_read_timeout(None).and_then(|()| stream.set_nodelay(true)).ok()?;
        (secret == self.secret.to_le_bytes()).then_some(Link(stream))
    }

    pub(super) fn connect(self) -> io::Result<Link> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_nodelay(true)?;
        stream.write_all(&self.secret.to_le_bytes())?;
        Ok(Link(stream))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.port, self.secret)
    }
}

impl FromStr for Address {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parts =
            text.split_once('/').and_then(|(port, secret)| port.parse().ok().zip(secret.parse().ok()));
        parts.map(|(port, secret)| Self { port, secret }).ok_or(())
    }
}

/// One end of the connection.
#[derive(Debug)]
pub struct Link(TcpStream);

impl Link {
    /// Sends a message. If the other end has gone, [`Self::messages`] shows that.
    pub fn send(&self, message: &Value) {
        let _ = (&self.0).write_all(format!("{message}\n").as_bytes());
    }

    /// What the other end sends, until either closes.
    pub fn messages(&self) -> impl Iterator<Item = Value> {
        BufReader::new(&self.0).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    /// An event of the protocol, without its sequence number.
    pub fn event(name: &str, body: Value) -> Value {
        json!({ "type": "event", "event": name, "body": body })
    }

    /// The response to a request, without its sequence number.
    pub fn response(request: &Value, answer: Result<Value, String>) -> Value {
        let mut response = json!({
            "type": "response",
            "request_seq": request["seq"],
            "command": request["command"],
            "success": answer.is_ok(),
        });
        match answer {
            Ok(body) => response["body"] = body,
            Err(message) => response["message"] = message.into(),
        }
        response
    }

    pub(super) fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
