//! The connection between `oclair dap` and the debuggee, which lasts for one launch. Each message is a line
//! of JSON.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::marker::PhantomData;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::str::FromStr;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::protocol::{Event, KernelRequest, RequestId, Response, Source};

/// What the adapter sends.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToDebuggee {
    /// Replaces the settings. It is the first message.
    Settings(StopSettings),
    /// A request of the editor's.
    Request(RequestId, KernelRequest),
}

/// What the debuggee sends, for the adapter to pass on to the editor.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ToAdapter {
    Event(Event),
    Response(Response),
}

/// When the editor wants a kernel to stop.
#[derive(Debug, Serialize, Deserialize)]
pub struct StopSettings {
    /// At these breakpoints.
    pub breakpoints: Vec<EditorBreakpoint>,
    /// At its first statement.
    pub stop_on_entry: bool,
    /// At each finding that fails the run.
    pub stop_at_findings: bool,
    /// As soon as it can.
    pub pause: bool,
}

/// A breakpoint as the editor set it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditorBreakpoint {
    /// The id that the editor knows it by.
    pub id: u32,
    /// Where to stop.
    pub location: BreakpointLocation,
    /// An OpenCL C expression.
    pub condition: Option<String>,
}

/// Where an [`EditorBreakpoint`] is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BreakpointLocation {
    /// At a line, counted from 1.
    Line(Source, u32),
    /// At the start of the function of this name.
    Function(String),
}

/// How long a connection may take to send the secret. Meanwhile it keeps real launches waiting.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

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
    pub fn authenticate(self, mut stream: TcpStream) -> Option<AdapterEnd> {
        let mut secret = [0; 8];
        stream
            .set_read_timeout(Some(HANDSHAKE_TIMEOUT))
            .and_then(|()| stream.read_exact(&mut secret))
            .ok()?;
        stream.set_read_timeout(None).and_then(|()| stream.set_nodelay(true)).ok()?;
        (secret == self.secret.to_le_bytes()).then_some(Link(stream, PhantomData))
    }

    pub(crate) fn connect(self) -> io::Result<DebuggeeEnd> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_nodelay(true)?;
        stream.write_all(&self.secret.to_le_bytes())?;
        Ok(Link(stream, PhantomData))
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

/// The adapter's end of the connection.
pub type AdapterEnd = Link<ToDebuggee, ToAdapter>;

pub(crate) type DebuggeeEnd = Link<ToAdapter, ToDebuggee>;

/// One end of the connection.
#[derive(Debug)]
pub struct Link<Sent, Received>(TcpStream, PhantomData<fn(Sent) -> Received>);

impl<Sent: Serialize, Received: DeserializeOwned> Link<Sent, Received> {
    /// Sends a message. If the other end has gone, [`Self::messages`] shows that.
    pub fn send(&self, message: &Sent) {
        if let Ok(line) = serde_json::to_string(message) {
            let _ = (&self.0).write_all((line + "\n").as_bytes());
        }
    }

    /// What the other end sends, until either closes.
    pub fn messages(&self) -> impl Iterator<Item = Received> {
        BufReader::new(&self.0).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    pub(crate) fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
