//! TLS that trusts what Go's `crypto/x509` trusts, and no more.
//!
//! rustls alone differs both ways. It refuses a server certificate that is marked as a CA or is
//! itself the trusted one, and it does not look at a trusted CA's dates, usages or path length.

use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use x509_cert::{
    certificate::{CertificateInner, Raw, Version},
    der::{
        Decode, Encode,
        oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_CE, ID_KP_SERVER_AUTH},
    },
    ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints},
};

use super::error::LoginError;

type Certificate = CertificateInner<Raw>;

/// In PEM form. Empty is unset.
#[derive(Default)]
pub struct Settings {
    /// Without one, the system's are trusted.
    pub authority: Vec<u8>,
    pub is_insecure: bool,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Settings {
    pub fn build(&self) -> Result<Arc<ClientConfig>, LoginError> {
        let unusable = |error: Error| LoginError::Tls(error.to_string());
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let trusted = match self.authority.as_slice() {
            _ if self.is_insecure => None,
            [] => Some(rustls_native_certs::load_native_certs().certs),
            pem => Some(certificates(pem, "certificate-authority")?),
        };
        let verifier = Verifier {
            trusted: trusted.map(|all| all.into_iter().filter_map(Trusted::new).collect()),
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        if self.certificate.is_empty() {
            return Ok(Arc::new(builder.with_no_client_auth()));
        }
        let key =
            PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| LoginError::Pem("client-key"))?;
        let identity = CertifiedKey::new(
            certificates(&self.certificate, "client-certificate")?,
            provider.key_provider.load_private_key(key).map_err(unusable)?,
        );
        // Any other objection, such as to X.509 v1, is the server's to make.
        if let Err(error @ Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) =
            identity.keys_match()
        {
            return Err(unusable(error));
        }
        Ok(Arc::new(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))))
    }
}

fn certificates(
    pem: &[u8],
    field: &'static str,
) -> Result<Vec<CertificateDer<'static>>, LoginError> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() { Err(LoginError::Pem(field)) } else { Ok(found) }
}

#[derive(Debug)]
struct Verifier {
    /// `None` checks nothing.
    trusted: Option<Vec<Trusted>>,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Trusted {
    certificate: Certificate,
    /// Holds only this certificate, so that a chain is known to end in it.
    anchor: RootCertStore,
}

impl Trusted {
    fn new(der: CertificateDer<'static>) -> Option<Self> {
        let (certificate, mut anchor) = (Certificate::from_der(&der).ok()?, RootCertStore::empty());
        anchor.add(der).ok()?;
        Some(Self { certificate, anchor })
    }

    /// Whether its key signed `leaf`, with no intermediate and no name constraint to honour.
    fn has_signed(&self, leaf: &Certificate, algorithms: &WebPkiSupportedAlgorithms) -> bool {
        let own = self.certificate.tbs_certificate();
        let key = own.subject_public_key_info();
        let is_signed = || {
            let (key_type, method) =
                (key.algorithm.to_der().ok()?, leaf.signature_algorithm().to_der().ok()?);
            let algorithm = algorithms.all.iter().find(|it| {
                key_type.ends_with(&it.public_key_alg_id())
                    && method.ends_with(&it.signature_alg_id())
            })?;
            let (key, message) =
                (key.subject_public_key.as_bytes()?, leaf.tbs_certificate().to_der().ok()?);
            algorithm.verify_signature(key, &message, leaf.signature().as_bytes()?).ok()
        };
        own.subject() == leaf.tbs_certificate().issuer()
            && matches!(own.get_extension::<NameConstraints>(), Ok(None))
            && is_signed().is_some()
    }
}

/// What Go asks of every certificate in a server's chain.
fn check_usable(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let fields = certificate.tbs_certificate();
    let mut critical = fields.extensions().into_iter().flatten().filter(|it| it.critical);
    let serves = fields.get_extension::<ExtendedKeyUsage>().is_ok_and(|usages| {
        usages.is_none_or(|(_, it)| {
            it.0.contains(&ID_KP_SERVER_AUTH) || it.0.contains(&ANY_EXTENDED_KEY_USAGE)
        })
    });
    if now.as_secs() < fields.validity().not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > fields.validity().not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else if critical.any(|it| it.extn_id.parent() != Some(ID_CE)) {
        Err(CertificateError::UnhandledCriticalExtension)
    } else if !serves {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
}

/// How many intermediates may follow a certificate, or `None` if it is no CA.
fn path_length(certificate: &Certificate) -> Option<usize> {
    let fields = certificate.tbs_certificate();
    match fields.get_extension::<BasicConstraints>().ok()? {
        Some((_, it)) => it.ca.then(|| it.path_len_constraint.map_or(usize::MAX, usize::from)),
        None => (fields.version() != Version::V3).then_some(usize::MAX),
    }
}

fn may_sign(certificate: &Certificate) -> bool {
    let usage = certificate.tbs_certificate().get_extension::<KeyUsage>();
    usage.is_ok_and(|usage| usage.is_none_or(|(_, it)| it.key_cert_sign()))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(end_entity)?;
        let leaf = Certificate::from_der(end_entity).map_err(|_| CertificateError::BadEncoding)?;
        check_usable(&leaf, now)?;
        verify_server_name(&parsed, name)?;

        let signs =
            |der: &&CertificateDer<'_>| Certificate::from_der(der).is_ok_and(|it| may_sign(&it));
        let intermediates: Vec<_> = intermediates.iter().filter(signs).cloned().collect();
        let mut refusal = CertificateError::UnknownIssuer;
        for own @ Trusted { certificate, anchor } in trusted {
            if *certificate == leaf {
                return Ok(ServerCertVerified::assertion());
            }
            let Some(most) = path_length(certificate).filter(|_| may_sign(certificate)) else {
                continue;
            };
            let is_issuer = if path_length(&leaf).is_some() {
                own.has_signed(&leaf, &self.algorithms)
            } else {
                let (path, all) =
                    (&intermediates[..most.min(intermediates.len())], self.algorithms.all);
                verify_server_cert_signed_by_trust_anchor(&parsed, anchor, path, now, all).is_ok()
            };
            match check_usable(certificate, now) {
                _ if !is_issuer => {}
                Ok(()) => return Ok(ServerCertVerified::assertion()),
                Err(error) => refusal = error,
            }
        }
        Err(refusal.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.trusted.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |_| {
            crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.trusted.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |_| {
            crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
