//! Access modes and tokens.

use std::{fmt, net::IpAddr, str::FromStr};

use subtle::ConstantTimeEq;

use crate::Error;

/// Failed attempts are not rate-limited, so a token must resist brute force.
pub(crate) const MIN_TOKEN_LENGTH: usize = 16;

/// Who may use the app. Every mode rejects cross-origin browser requests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Access {
    /// Programs on this machine: `Host` must be `localhost` or a loopback address. A router cannot
    /// see the socket, so a tool that mounts it must itself listen on loopback.
    #[default]
    Local,
    /// As [`Access::Local`], and under these host names too, for a tool or proxy with its own login.
    Hosts(Vec<String>),
    /// Any client that sends this token, under any host name. The page asks for it.
    Token(Token),
    /// Anyone, as a demonstration: the page may be framed, and corrections are disabled.
    Public,
}

impl Access {
    pub(crate) fn is_public(&self) -> bool {
        matches!(self, Self::Public)
    }

    /// Prevents DNS rebinding. The token and public modes need no check: a rebinding site lacks the
    /// token, and a public demo has nothing to protect.
    pub(crate) fn allows_host(&self, host: &str) -> bool {
        let matches_host = |name: &str| name.eq_ignore_ascii_case(host);
        let is_local = matches_host("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback);
        match self {
            Self::Local => is_local,
            Self::Hosts(names) => is_local || names.iter().any(|name| matches_host(name)),
            Self::Token(_) | Self::Public => true,
        }
    }

    pub(crate) fn allows_listen_address(&self, address: IpAddr) -> bool {
        is_loopback(address) || matches!(self, Self::Token(_) | Self::Public)
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// A shared secret of 16 or more ASCII characters, made with [`str::parse`]. It is never printed.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub(crate) fn matches(&self, candidate: &str) -> bool {
        self.0.as_bytes().ct_eq(candidate.as_bytes()).into()
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(secret: &str) -> Result<Self, Error> {
        let secret = secret.trim();
        if secret.len() < MIN_TOKEN_LENGTH || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::WeakToken);
        }
        Ok(Self(secret.to_owned()))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Token").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_token_or_public_access_may_leave_loopback() {
        let token = Access::Token("0123456789abcdef".parse().unwrap());
        let modes = [Access::Local, Access::Hosts(vec!["a.example".into()]), token, Access::Public];
        let check_address = |address: &str| {
            modes.each_ref().map(|mode| mode.allows_listen_address(address.parse().unwrap()))
        };
        for address in ["127.0.0.1", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(check_address(address), [true; 4], "{address}");
        }
        for address in ["0.0.0.0", "::", "192.0.2.7"] {
            assert_eq!(check_address(address), [false, false, true, true], "{address}");
        }
    }

    #[test]
    fn a_token_is_long_trimmed_and_never_printed() {
        let token: Token = "0123456789abcdef\r\n".parse().unwrap();
        assert!(token.matches("0123456789abcdef") && !token.matches("0123456789abcde"));
        assert_eq!(format!("{token:?}"), "Token(..)");
        for weak in ["", "0123456789abcde", "01234567 89abcdef", "0123456789abcdeé"] {
            assert!(weak.parse::<Token>().is_err(), "{weak}");
        }
    }
}
