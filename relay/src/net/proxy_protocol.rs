//! Reads the PROXY header, version 1 or 2, with which a TCP balancer names its client.

use std::io::{self, ErrorKind};
use std::net::IpAddr;

use proxy_header::{Error, ParseConfig, ProxyHeader};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

/// The most that a header may take. Balancers add a few hundred bytes of their own fields.
const LONGEST: usize = 4096;

/// Takes the header off the stream, and nothing after it. A balancer's own health check names no
/// source. `InvalidData` means that the stream starts with something else.
pub(super) async fn read_source(stream: &mut TcpStream) -> io::Result<Option<IpAddr>> {
    let mut buffer = vec![0; LONGEST];
    let mut taken = 0;
    while taken < LONGEST {
        let seen = taken + stream.peek(&mut buffer[taken..]).await?;
        if seen == taken {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        match ProxyHeader::parse(&buffer[..seen], ParseConfig::default()) {
            Ok((header, length)) => {
                let source = header.proxied_address().map(|address| address.source.ip());
                stream.read_exact(&mut buffer[taken..length]).await?;
                return Ok(source);
            }
            Err(Error::BufferTooShort) => taken += stream.read(&mut buffer[taken..seen]).await?,
            Err(_) => break,
        }
    }
    Err(ErrorKind::InvalidData.into())
}
