//! HTTP over TCP, through the proxy and TLS that apply.

use std::{
    future::ready,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, Limited, combinators::UnsyncBoxBody};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{
            Connected, Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tower::{BoxError, ServiceExt, service_fn, util::BoxCloneSyncService};
use tower_http::decompression::Decompression;

use super::url;

const USER_AGENT: &str = concat!("whynode/", env!("CARGO_PKG_VERSION"));

pub type Body = UnsyncBoxBody<Bytes, BoxError>;
/// Boxed, since the compiler cannot tell that a tower future is `Send` inside an `async fn`.
type Pending<T> = BoxFuture<'static, Result<T, BoxError>>;
type Connector = BoxCloneSyncService<Uri, TokioIo<Socket>, BoxError>;

/// How a server is reached.
#[derive(Clone)]
pub struct Route {
    pub proxy: Option<Uri>,
    /// As in Go, it also serves for an https proxy.
    pub tls: Arc<ClientConfig>,
    /// The name to expect in the server's certificate, if not the URL's.
    pub tls_server_name: String,
    pub wants_gzip: bool,
}

/// A pool of connections, which belong to the runtime that first uses them.
#[derive(Clone)]
pub struct Transport {
    route: Route,
    client: Client<Connector, Full<Bytes>>,
}

impl Transport {
    pub fn new(route: Route) -> Self {
        let own = route.clone();
        let connector = Connector::new(service_fn(move |target| own.clone().connect(target)));
        let mut builder = Client::builder(TokioExecutor::new());
        Self { route, client: builder.pool_timer(TokioTimer::new()).build(connector) }
    }

    pub fn send(&self, mut request: Request<Full<Bytes>>) -> Pending<Response<Body>> {
        let proxy_login = self.route.forwarding_proxy(request.uri()).and_then(proxy_authorization);
        let headers = request.headers_mut();
        headers.extend(proxy_login.map(|login| (header::PROXY_AUTHORIZATION, login)));
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        let client = Decompression::new(self.client.clone()).gzip(self.route.wants_gzip);
        client
            .oneshot(request)
            .map_ok(|response| response.map(BodyExt::boxed_unsync))
            .err_into()
            .boxed()
    }
}

/// A whole body, unless it is longer than `most`.
pub fn read_body(body: Body, most: usize) -> Pending<Bytes> {
    Limited::new(body, most).collect().map_ok(|body| body.to_bytes()).boxed()
}

impl Route {
    /// An HTTP proxy is handed plain requests to forward, and tunnels the rest.
    fn forwarding_proxy(&self, target: &Uri) -> Option<&Uri> {
        self.proxy.as_ref().filter(|proxy| !is_socks(proxy) && !url::is_https(target))
    }

    async fn connect(self, target: Uri) -> Result<TokioIo<Socket>, BoxError> {
        let is_forwarded = self.forwarding_proxy(&target).is_some();
        let mut stream = tcp(self.proxy.as_ref().unwrap_or(&target)).await?;
        if let Some(proxy) = &self.proxy {
            if url::is_https(proxy) {
                stream = self.secure(stream, url::host(proxy)).await?;
            }
            if !is_forwarded {
                stream = tunnel(stream, proxy, target.clone()).await?;
            }
        }
        if url::is_https(&target) {
            let name = Some(self.tls_server_name.as_str()).filter(|name| !name.is_empty());
            stream = self.secure(stream, name.unwrap_or(url::host(&target))).await?;
        }
        Ok(TokioIo::new(Socket { stream, is_forwarded }))
    }

    async fn secure(&self, stream: Stream, name: &str) -> Result<Stream, BoxError> {
        let name = ServerName::try_from(name.to_owned())?;
        Ok(Box::pin(TlsConnector::from(self.tls.clone()).connect(name, stream).await?))
    }
}

async fn tcp(to: &Uri) -> Result<Stream, BoxError> {
    let address = format!("http://{}:{}", to.host().unwrap_or_default(), url::port(to));
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_keepalive(Some(Duration::from_secs(30)));
    Ok(Box::pin(connector.oneshot(address.parse()?).await?.into_inner()))
}

/// Asks the proxy at the other end of `stream` to lead on to `target`.
fn tunnel(stream: Stream, proxy: &Uri, target: Uri) -> Pending<Stream> {
    let mut stream = Some(TokioIo::new(stream));
    let opened = service_fn(move |_: Uri| {
        ready(stream.take().ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected)))
    });
    if is_socks(proxy) {
        let mut socks = SocksV5::new(proxy.clone(), opened);
        if let Some((name, password)) = url::userinfo(proxy) {
            socks = socks.with_auth(name, password);
        }
        socks.oneshot(target).map_ok(TokioIo::into_inner).err_into().boxed()
    } else {
        let mut tunnel = Tunnel::new(proxy.clone(), opened);
        if let Some(login) = proxy_authorization(proxy) {
            tunnel = tunnel.with_auth(login);
        }
        tunnel.oneshot(target).map_ok(TokioIo::into_inner).err_into().boxed()
    }
}

fn is_socks(proxy: &Uri) -> bool {
    matches!(proxy.scheme_str(), Some("socks5" | "socks5h"))
}

fn proxy_authorization(proxy: &Uri) -> Option<HeaderValue> {
    url::basic_auth(url::userinfo(proxy)?).try_into().ok()
}

trait Duplex: AsyncRead + AsyncWrite + Send {}
impl<T: AsyncRead + AsyncWrite + Send> Duplex for T {}
type Stream = Pin<Box<dyn Duplex>>;

struct Socket {
    stream: Stream,
    /// Whether a request has to carry its whole URL.
    is_forwarded: bool,
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_shutdown(context)
    }
}
