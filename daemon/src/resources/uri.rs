//! `tgrepd://repo/REPO/KIND?QUERY`, where REPO is an alias or a percent-encoded path.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use tgrepd_engine::Generation;
use tgrepd_proto::{ErrorCode, Failure};

const START: &str = "tgrepd://repo/";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Uri {
    pub(crate) repo: String,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Stats,
    Symbol(String),
    Manifest { since: Option<Generation>, after: Vec<u8> },
}

impl Uri {
    pub(crate) fn parse(text: &str) -> Result<Uri, Failure> {
        let parse = || {
            let (path, query) = text.split_once('?').unwrap_or((text, ""));
            let decoded = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
            if let Some((repo, symbol)) = path.strip_prefix(START)?.split_once("/symbols/") {
                return Some(Uri { repo: decoded(repo)?, kind: Kind::Symbol(decoded(symbol)?) });
            }
            let (repo, kind) = path.strip_prefix(START)?.rsplit_once('/')?;
            let (mut since, mut after) = (None, Vec::new());
            for pair in query.split('&').filter(|pair| !pair.is_empty()) {
                match (kind, pair.split_once('=')?) {
                    ("manifest", ("since", number)) => {
                        since = Some(Generation(number.parse().ok()?))
                    }
                    ("manifest", ("after", path)) => after = percent_decode_str(path).collect(),
                    _ => return None,
                }
            }
            let kind = match kind {
                "stats" => Kind::Stats,
                "manifest" => Kind::Manifest { since, after },
                _ => return None,
            };
            Some(Uri { repo: decoded(repo)?, kind })
        };
        parse().ok_or_else(|| {
            let forms = format!("{START}REPO/stats, {START}REPO/symbols/SYMBOL and {START}REPO/manifest?since=GENERATION");
            ErrorCode::NotFound
                .because(format!("there is no resource {text:.200?}; the forms are {forms}"))
        })
    }
}

impl std::fmt::Display for Uri {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{START}{}/", percent_encode(self.repo.as_bytes(), RESERVED))?;
        let (since, after) = match &self.kind {
            Kind::Stats => return f.write_str("stats"),
            Kind::Symbol(symbol) => {
                return write!(f, "symbols/{}", percent_encode(symbol.as_bytes(), RESERVED));
            }
            Kind::Manifest { since, after } => (since, after),
        };
        let since = since.map(|since| format!("since={}", since.0));
        let after =
            (!after.is_empty()).then(|| format!("after={}", percent_encode(after, RESERVED)));
        let query = since.into_iter().chain(after).collect::<Vec<_>>().join("&");
        write!(f, "manifest{}{query}", if query.is_empty() { "" } else { "?" })
    }
}
