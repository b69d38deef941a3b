//! Just enough HTTP/1.1 for one request and one reply.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn port(&self) -> u16 {
        self.0.get_ref().local_addr().unwrap().port()
    }

    /// The path without its query, and the body.
    pub fn read_request(&mut self) -> io::Result<(String, Value)> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if self.0.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 96];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).map_err(io::Error::other)?;
        let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let mut body = vec![0; length.map_or(0, |header| String::from_utf8_lossy(header.value).parse().unwrap())];
        self.0.read_exact(&mut body)?;
        let path = request.path.unwrap_or_default().split('?').next().unwrap_or_default();
        Ok((path.to_owned(), serde_json::from_slice(&body).unwrap_or_default()))
    }

    pub fn send_json(&mut self, status: u16, body: &Value) -> io::Result<()> {
        self.send_head(status, "application/json")?;
        self.send_chunk(&body.to_string())?;
        self.send_chunk("")
    }

    pub fn open_events(&mut self) -> io::Result<()> {
        self.send_head(200, "text/event-stream")
    }

    /// A string goes out as it is; an object is named after its `type`, if it has one.
    pub fn send_events(&mut self, events: &[Value]) -> io::Result<()> {
        events.iter().try_for_each(|event| {
            self.send_chunk(&match (event.as_str(), event["type"].as_str()) {
                (Some(raw), _) => format!("{raw}\n\n"),
                (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
                _ => format!("data: {event}\n\n"),
            })
        })
    }

    pub fn close_events(&mut self) -> io::Result<()> {
        self.send_chunk("")
    }

    pub fn await_hangup(&mut self) -> io::Result<()> {
        io::copy(&mut self.0, &mut io::sink()).map(drop)
    }

    fn send_head(&mut self, status: u16, content_type: &str) -> io::Result<()> {
        let headers = format!("content-type: {content_type}\r\ntransfer-encoding: chunked\r\nconnection: close");
        self.0.get_mut().write_all(format!("HTTP/1.1 {status} Scripted\r\n{headers}\r\n\r\n").as_bytes())
    }

    fn send_chunk(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())
    }
}
