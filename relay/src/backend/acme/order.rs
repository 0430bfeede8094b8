//! One attempt to get a certificate.

use std::sync::Arc;
use std::time::Duration;

use instant_acme::{
    Account, AuthorizationStatus, ChallengeType, Error, Identifier, NewAccount, NewOrder, Order,
    OrderStatus, Problem, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::CertifiedKey;

use super::settings::Settings;
use super::transport::Transport;
use crate::net::{Issued, tls_provider};

const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(120));

/// Returns the chain and its key in PEM, or the cause and the way out. `stored` is the account, as
/// the library writes it. It is made if there is none, or the authority disowns it.
pub(super) async fn place(
    settings: &Settings,
    transport: &Transport,
    stored: &mut Option<serde_json::Value>,
    issued: &Issued,
) -> Result<String, String> {
    let ordering = async {
        let account = sign_in(settings, transport, stored).await?;
        let names: Vec<_> = settings.domains.iter().cloned().map(Identifier::Dns).collect();
        let mut order = match account.new_order(&NewOrder::new(&names)).await {
            Err(error) if disowns_account(&error) => {
                *stored = None;
                let account = sign_in(settings, transport, stored).await?;
                account.new_order(&NewOrder::new(&names)).await?
            }
            order => order?,
        };
        prove_names(&mut order, issued).await?;
        let key = order.finalize().await?;
        let chain = order.poll_certificate(&POLLING).await?;
        Ok(format!("{}\n{key}", chain.trim()))
    };
    ordering.await.map_err(|error| match error {
        Error::Api(problem) => explain(&problem, settings.listens_on_port),
        Error::Json(error) => format!("the answer is not ACME ({error}); check acme.directory"),
        error => error.to_string(),
    })
}

async fn sign_in(
    settings: &Settings,
    transport: &Transport,
    stored: &mut Option<serde_json::Value>,
) -> Result<Account, Error> {
    let builder = Account::builder_with_http(Box::new(transport.clone()));
    let contact = Vec::from_iter(settings.contact.as_deref());
    if let Some(Ok(credentials)) = stored.clone().map(serde_json::from_value) {
        let account = builder.from_credentials(credentials).await?;
        // A mistyped address is no reason to let the certificate expire.
        if !contact.is_empty()
            && let Err(error) = account.update_contacts(&contact).await
            && !disowns_account(&error)
        {
            tracing::warn!(%error, "the authority did not take acme.email");
        }
        return Ok(account);
    }
    let new = NewAccount {
        contact: &contact,
        terms_of_service_agreed: true,
        only_return_existing: false,
    };
    let (account, credentials) = builder.create(&new, settings.directory.to_string(), None).await?;
    *stored = Some(serde_json::to_value(credentials)?);
    Ok(account)
}

fn disowns_account(error: &Error) -> bool {
    // An account that was deactivated is `unauthorized`.
    matches!(error, Error::Api(it) if matches!(kind(it), "accountDoesNotExist" | "unauthorized"))
}

async fn prove_names(order: &mut Order, issued: &Issued) -> Result<(), Error> {
    let mut authorizations = order.authorizations();
    while let Some(authorization) = authorizations.next().await {
        let mut authorization = authorization?;
        if authorization.status != AuthorizationStatus::Pending {
            continue;
        }
        let mut challenge = authorization
            .challenge(ChallengeType::TlsAlpn01)
            .ok_or(Error::Unsupported("the challenge TLS-ALPN-01"))?;
        let name = challenge.identifier().to_string();
        let proof = make_proof(&name, challenge.key_authorization().digest().as_ref());
        issued.proofs.write().insert(name, proof.map_err(Error::Other)?);
        challenge.set_ready().await?;
    }
    let outcome = order.poll_ready(&POLLING).await;
    if matches!(outcome, Ok(OrderStatus::Ready)) {
        return Ok(());
    }
    // The order says only that it failed. The cause is with the challenge.
    let mut authorizations = order.authorizations();
    while let Some(authorization) = authorizations.next().await {
        let mut authorization = authorization?;
        let challenges = &authorization.refresh().await?.challenges;
        if let Some(problem) = challenges.iter().find_map(|it| it.error.clone()) {
            return Err(problem.into());
        }
    }
    outcome.and(Err(Error::Other("the authority gave up the order, and named no cause".into())))
}

/// A self-signed certificate that holds the challenge's answer.
fn make_proof(
    name: &str,
    digest: &[u8],
) -> Result<Arc<CertifiedKey>, Box<dyn std::error::Error + Send + Sync>> {
    let mut params = CertificateParams::new([name.to_owned()])?;
    params.custom_extensions = vec![CustomExtension::new_acme_identifier(digest)];
    let key = KeyPair::generate()?;
    let chain = vec![params.self_signed(&key)?.der().clone()];
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    Ok(Arc::new(CertifiedKey::new(chain, tls_provider().key_provider.load_private_key(key)?)))
}

fn kind(problem: &Problem) -> &str {
    problem.r#type.as_deref().and_then(|it| it.rsplit(':').next()).unwrap_or("no cause")
}

fn explain(problem: &Problem, listens_on_port: bool) -> String {
    let kind = kind(problem);
    let advice = match kind {
        "connection" | "tls" | "unauthorized" if !listens_on_port => {
            "; the authority connects to port 443 of the name, so have the relay listen there, or forward that port to it"
        }
        "connection" => {
            "; point the name's A and AAAA records at this machine, and open TCP port 443"
        }
        "tls" | "unauthorized" => {
            "; port 443 of the name must lead to this relay, with no proxy or CDN that ends TLS in between"
        }
        "dns" => "; give the name an A or AAAA record that points at this machine",
        "caa" => "; let the name's CAA record allow this authority",
        "invalidContact" | "unsupportedContact" => "; correct acme.email",
        _ => "",
    };
    let details =
        problem.subproblems.iter().map(|it| &it.detail).chain([&problem.detail]).flatten();
    let details: Vec<_> = details.map(String::as_str).collect();
    format!("the authority says {kind}: {}{advice}", details.join("; "))
}
