//! The Model Context Protocol, over HTTP and over a pair of streams.

mod calls;
mod handler;
mod http;
mod origin;
mod questions;
mod suspended;

use std::sync::Arc;

use fumehood_toolkit::{BuiltIn, Toolkit, ToolkitOptions};
use fumehood_types::random_token;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use rmcp::service::{ServerInitializeError, serve_server_with_ct};
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::handler::Handler;
pub use self::http::{notice_hang_up, route};

/// The built-in profile that has a shell and a workspace.
pub const DEFAULT_PROFILE: &str = "agent";
const DEFAULT_MAX_CHARACTERS: usize = 20_000;
const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

/// For one client. Without a conversation it gets a new one, which ends with its connection.
pub fn toolkit_options(given: ToolkitOptions) -> ToolkitOptions {
    ToolkitOptions {
        built_in: BuiltIn::FOR_MCP,
        sends_images: true,
        profile: given.profile.or_else(|| Some(DEFAULT_PROFILE.to_owned())),
        max_characters: given.max_characters.or(Some(DEFAULT_MAX_CHARACTERS)),
        is_temporary: given.conversation.is_none(),
        conversation: given
            .conversation
            .or_else(|| Some(format!("mcp-{}", random_token(24)))),
        ..given
    }
}

/// Serves one client until its input ends or `stop` is cancelled. The handshake does not wait for
/// `toolkit`, whose error becomes the answer to every request that needs it.
/// Nothing here is generic, so that the caller does not compile the protocol again.
pub fn serve_streams(
    input: Box<dyn AsyncRead + Send + Unpin>,
    output: Box<dyn AsyncWrite + Send + Unpin>,
    toolkit: BoxFuture<'static, Result<Arc<Toolkit>, String>>,
    stop: CancellationToken,
) -> LocalBoxFuture<'static, std::io::Result<()>> {
    let handler = Handler {
        toolkit: toolkit.shared(),
        suspended: Arc::default(),
        prefers_sessions: false,
        session: None,
    };
    let transport =
        AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES);
    Box::pin(async {
        match serve_server_with_ct(handler, transport, stop).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(std::io::Error::other(error)),
        }
    })
}
