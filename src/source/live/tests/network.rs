//! What stands between whynode and the test server, on loopback: certificates, TLS and a SOCKS proxy.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, ServerConfig, ServerConnection,
    SignatureScheme, StreamOwned,
    client::danger::HandshakeSignatureValid,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::danger::{ClientCertVerified, ClientCertVerifier},
    sign::{CertifiedKey, SingleCertAndKey},
};

pub const HOST: &str = "api.corp.test";

/// In PEM form.
pub struct Identity {
    pub chain: String,
    pub key: String,
}

pub struct Authority {
    pub identity: Identity,
    issuer: Issuer<'static, KeyPair>,
}

/// What a certificate is made from. Each has a subject of its own, and is good for loopback and `HOST`.
pub struct Draft {
    pub params: CertificateParams,
    pub key: KeyPair,
}

impl Draft {
    fn new(adjust: impl FnOnce(&mut Self)) -> Self {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned(), HOST.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, fastrand::u64(..).to_string());
        let mut draft = Self { params, key: KeyPair::generate().unwrap() };
        adjust(&mut draft);
        draft
    }

    pub fn mark_as_ca(&mut self) {
        self.params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
}

impl Authority {
    /// Self-signed.
    pub fn new(adjust: impl FnOnce(&mut Draft)) -> Self {
        let Draft { params, key } = Draft::new(|draft| {
            draft.mark_as_ca();
            adjust(draft);
        });
        let chain = params.self_signed(&key).unwrap().pem();
        Self {
            identity: Identity { chain, key: key.serialize_pem() },
            issuer: Issuer::new(params, key),
        }
    }

    pub fn pem(&self) -> String {
        self.identity.chain.clone()
    }

    pub fn issue(&self, adjust: impl FnOnce(&mut Draft)) -> Identity {
        self.below(adjust).identity
    }

    pub fn below(&self, adjust: impl FnOnce(&mut Draft)) -> Self {
        let Draft { params, key } = Draft::new(adjust);
        let chain = params.signed_by(&key, &self.issuer).unwrap().pem() + &self.identity.chain;
        Self {
            identity: Identity { chain, key: key.serialize_pem() },
            issuer: Issuer::new(params, key),
        }
    }
}

/// Serves each connection on a thread, for as long as the tests run.
fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> SocketAddr {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(socket));
        }
    });
    address
}

pub struct Https {
    pub address: SocketAddr,
    pub clients: Arc<Clients>,
}

impl Https {
    /// `answer` gets a whole request, and writes the whole response.
    pub fn start(
        identity: &Identity,
        answer: impl Fn(&str, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let clients = Arc::new(Clients::default());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.clone());
        let chain = CertificateDer::pem_slice_iter(identity.chain.as_bytes()).flatten().collect();
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        let key = builder.crypto_provider().key_provider.load_private_key(key).unwrap();
        let resolver = SingleCertAndKey::from(CertifiedKey::new(chain, key));
        let config = Arc::new(builder.with_cert_resolver(Arc::new(resolver)));
        let address = listen(move |socket| {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let (mut reader, mut request) = (BufReader::new(&mut stream), String::new());
            while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request)? > 0 {}
            let length =
                request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
            answer(&request, &mut stream)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        Self { address, clients }
    }

    pub fn relay(identity: &Identity, server: SocketAddr) -> Self {
        Self::start(identity, move |request, client| {
            let mut server = TcpStream::connect(server)?;
            server.write_all(request.as_bytes())?;
            io::copy(&mut server, client).map(drop)
        })
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }
}

/// Notes the last client certificate, and lets everyone in.
#[derive(Debug, Default)]
pub struct Clients(pub Mutex<Vec<u8>>);

impl ClientCertVerifier for Clients {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        *self.0.lock().unwrap() = certificate.to_vec();
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP384_SHA384, SignatureScheme::ECDSA_NISTP521_SHA512]
    }
}

/// A SOCKS5 proxy that leads the user `jo`, with the password `p@ss`, from `HOST:443` to `server`.
pub fn socks_proxy(server: SocketAddr) -> SocketAddr {
    let connect = [b"\x05\x01\x00\x03\x0d", HOST.as_bytes(), &443u16.to_be_bytes()].concat();
    listen(move |mut client| {
        let script: [(&[u8], &[u8]); 3] = [
            (b"\x05\x01\x02", b"\x05\x02"),
            (b"\x01\x02jo\x04p@ss", b"\x01\x00"),
            (&connect, b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00"),
        ];
        for (expected, reply) in script {
            let mut asked = vec![0; expected.len()];
            client.read_exact(&mut asked)?;
            assert_eq!(asked, expected);
            client.write_all(reply)?;
        }
        splice(client, server)
    })
}

/// An HTTP proxy that tunnels the same user from `HOST:443` to `server`.
pub fn tunnel_proxy(server: SocketAddr) -> SocketAddr {
    listen(move |mut client| {
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        let head: String = lines.take_while(|line| !line.is_empty()).collect();
        assert!(head.starts_with(&format!("CONNECT {HOST}:443 ")) && head.contains("am86cEBzcw=="));
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        splice(client, server)
    })
}

fn splice(client: TcpStream, server: SocketAddr) -> io::Result<()> {
    let server = TcpStream::connect(server)?;
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(&client, &server));
        pump(&server, &client)
    })
}
