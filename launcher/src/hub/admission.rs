//! Who may make a call: the owner on the plain socket, and anywhere whoever has a token.

use anyhow::Result;
use seamline_proto::Secrets;
use subtle::ConstantTimeEq;
use tonic::{Request, Status};

/// What a caller may do.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Steers,
    Watches,
}

/// Refuses a caller that may only watch.
pub fn check_steers<T>(request: &Request<T>) -> Result<(), Status> {
    match request.extensions().get() {
        Some(Role::Steers) => Ok(()),
        _ => Err(Status::permission_denied(
            "this token can only watch: a change needs the steering token",
        )),
    }
}

pub fn admit(
    mut request: Request<()>,
    secrets: &Secrets,
    is_owner: bool,
) -> Result<Request<()>, Status> {
    let role = match request.metadata().get("authorization").map(|value| value.as_bytes()) {
        None if is_owner => Role::Steers,
        None => {
            return Err(Status::unauthenticated(
                "no token: send `authorization: Bearer TOKEN`, with a token from the run's secrets.json",
            ));
        }
        Some(given) => {
            let is = |token: &String| bool::from(given.ct_eq(format!("Bearer {token}").as_bytes()));
            match (secrets.token.as_ref().is_some_and(is), is(&secrets.watch_token)) {
                (true, _) => Role::Steers,
                (_, true) => Role::Watches,
                _ => {
                    return Err(Status::unauthenticated(
                        "wrong token: it is not in this run's secrets.json",
                    ));
                }
            }
        }
    };
    request.extensions_mut().insert(role);
    Ok(request)
}
