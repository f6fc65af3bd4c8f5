//! libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, on rustls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::passfile::settings_folder;
use super::url::Parameters;

/// Takes the parameters that are about TLS.
pub(super) fn connector(parameters: &mut Parameters) -> Result<(SslMode, MakeRustlsConnect), String> {
    if !matches!(parameters.remove("gssencmode").as_deref(), None | Some("disable" | "prefer")) {
        return Err("gssencmode is disable or prefer, since GSSAPI is not supported".into());
    }
    let system = parameters.get("sslrootcert").is_some_and(|root| root == "system");
    // To libpq, a file that is absent is one that was not named.
    let mut file = |name, usual| {
        let named = parameters.remove(name).map(PathBuf::from);
        named
            .or_else(|| Some(settings_folder()?.join(usual)))
            .filter(|file| !matches!(file.try_exists(), Ok(false)))
    };
    let root = file("sslrootcert", "root.crt");
    let identity = (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key"));
    let given = parameters.remove("sslmode");
    let name = given.as_deref().unwrap_or(if system { "verify-full" } else { "prefer" });
    let mode = match name {
        _ if system && name != "verify-full" => {
            return Err("sslrootcert=system needs sslmode=verify-full".into());
        }
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => return Err("sslmode is disable, allow, prefer, require, verify-ca or verify-full".into()),
    };
    if mode != SslMode::Require && parameters.get("sslnegotiation").is_some_and(|how| how == "direct") {
        return Err("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full".into());
    }
    let local = !parameters.contains_key("hostaddr")
        && parameters.get("host").is_some_and(|hosts| hosts.split(',').all(|host| host.starts_with('/')));
    let mode = if local { SslMode::Disable } else { mode };

    let roots = match root {
        _ if mode != SslMode::Require => None,
        _ if system => Some(rustls_native_certs::load_native_certs().certs),
        Some(file) => Some(certificates(&file, "sslrootcert")?),
        None if name == "require" => None,
        None => {
            return Err(
                "this sslmode needs sslrootcert: a file of certificates that exists, or `system`".into()
            );
        }
    };
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, and the provider with that is slow to build"
    )]
    let provider = Arc::new(ring::default_provider());
    let mut anchors = RootCertStore::empty();
    anchors.add_parsable_certificates(roots.iter().flatten().cloned());
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { roots, anchors, check_name: name == "verify-full", algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        (Some(certificate), key) if mode != SslMode::Disable => {
            let key = key.ok_or("sslcert needs sslkey, a file that exists")?;
            let key = PrivateKeyDer::from_pem_file(&key).map_err(unreadable("sslkey"))?;
            builder
                .with_client_auth_cert(certificates(&certificate, "sslcert")?, key)
                .map_err(|error| format!("sslcert and sslkey cannot be used: {error}"))?
        }
        _ => builder.with_no_client_auth(),
    };
    // A server insists on this protocol name with `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(file: &Path, parameter: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    read.and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(unreadable(parameter))
}

fn unreadable(parameter: &str) -> impl Fn(pem::Error) -> String {
    move |error| format!("cannot read the file of {parameter} as PEM: {error}")
}

/// rustls's own verifier checks everything or nothing, and `sslmode` has steps between.
#[derive(Debug)]
struct Verifier {
    /// The trusted certificates, or `None` to accept any server.
    roots: Option<Vec<CertificateDer<'static>>>,
    /// The trusted certificates again, parsed.
    anchors: RootCertStore,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Self { roots: Some(roots), anchors, .. } = self else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, anchors, chain, now, self.algorithms.all) {
            // `openssl req -x509` marks a certificate as an authority, which rustls does not let a server be.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if roots.contains(certificate) => {}
            signed => signed?,
        }
        if self.check_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
