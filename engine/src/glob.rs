//! Matches the usual globs in a few nanoseconds a path. The `ignore` crate defines what a glob
//! means, and matches every one that is not understood here.

use itertools::Itertools;

/// A bit for each position in each alternative.
type States = u128;

#[derive(Clone)]
enum Token {
    OneOf(Vec<u8>),
    /// Any number of bytes within a name.
    Star,
    /// Any number of bytes.
    Anything,
}

type Alternatives = Vec<Vec<Token>>;

/// A bit-parallel automaton. It reads a path from its end, where most paths fail at once.
pub(crate) struct QuickGlob {
    /// For each byte, the states that it leads into, and those that it stays in.
    steps: Box<[(States, States); 256]>,
    first: States,
    last: States,
    /// The last states that nothing earlier in the path can undo.
    certain: States,
    /// What comes before each path, between slashes.
    folder: Vec<u8>,
    /// What every match starts with.
    lead: Vec<u8>,
}

impl QuickGlob {
    /// Matches what any of `globs` does, which are written as in `.gitignore`, but with no `!`.
    /// It takes paths relative to `folder`, which is relative to where the globs are anchored.
    pub(crate) fn new(globs: &[&str], folder: &[u8]) -> Option<QuickGlob> {
        let folder = [&b"/"[..], folder, if folder.is_empty() { b"" } else { b"/" }].concat();
        let alternatives =
            globs.iter().map(|glob| parse(glob)).collect::<Option<Vec<_>>>()?.concat();
        let lead = common_start(&alternatives).strip_prefix(&*folder).unwrap_or_default().to_vec();
        let steps = Box::new([(0, 0); 256]);
        let mut glob = QuickGlob { steps, first: 0, last: 0, certain: 0, folder, lead };
        let mut unused = (0..States::BITS).map(|bit| 1 << bit);
        for tokens in &alternatives {
            let mut state: States = unused.next()?;
            glob.first |= state;
            for token in tokens.iter().rev() {
                if let Token::OneOf(bytes) = token {
                    state = unused.next()?;
                    bytes.iter().for_each(|&byte| glob.steps[usize::from(byte)].0 |= state);
                } else {
                    let stays = |byte: &u8| *byte != b'/' || matches!(token, Token::Anything);
                    (0..=255)
                        .filter(stays)
                        .for_each(|byte| glob.steps[usize::from(byte)].1 |= state);
                }
            }
            glob.last |= state;
            glob.certain |= state & glob.steps[usize::from(b'/')].1;
        }
        Some(glob)
    }

    /// `None` for a name that ends in a dot, which the `ignore` crate matches by rules of its own.
    #[inline]
    pub(crate) fn matches(&self, path: &[u8]) -> Option<bool> {
        (path.last()? != &b'.')
            .then(|| (self.lead.is_empty() || path.starts_with(&self.lead)) && self.accepts(path))
    }

    #[inline]
    fn accepts(&self, path: &[u8]) -> bool {
        let mut states = self.first;
        for part in [path, &self.folder] {
            for &byte in part.iter().rev() {
                let (entered, kept) = self.steps[usize::from(byte)];
                states = (states << 1) & entered | states & kept;
                if states == 0 || states & self.certain != 0 {
                    return states != 0;
                }
            }
        }
        states & self.last != 0
    }
}

fn common_start(alternatives: &Alternatives) -> Vec<u8> {
    let byte_at = |at: usize| {
        let byte = |tokens: &Vec<Token>| match tokens.get(at) {
            Some(Token::OneOf(bytes)) if bytes.len() == 1 => Some(bytes[0]),
            _ => None,
        };
        alternatives.iter().map(byte).all_equal_value().ok()?
    };
    (0..).map_while(byte_at).collect()
}

/// The alternatives describe a path that is written with a slash first.
fn parse(glob: &str) -> Option<Alternatives> {
    if glob.starts_with(['#', '!']) || glob.ends_with(char::is_whitespace) {
        return None;
    }
    if matches!(glob, "*" | "**" | "**/*") {
        return Some(vec![vec![Token::Anything]]);
    }
    let mut names: Vec<&str> = glob.strip_prefix('/').unwrap_or(glob).split('/').collect();
    if !glob.contains('/') {
        names.insert(0, "**");
    }
    if names.last() == Some(&"**") {
        names.push("*");
    }
    let slash = || Token::OneOf(vec![b'/']);
    names.iter().enumerate().try_fold(vec![Vec::new()], |start, (at, name)| match *name {
        "**" if at == 0 => Some(vec![vec![Token::Anything]]),
        "**" => product(&start, &vec![Vec::new(), vec![slash(), Token::Anything]]),
        name => product(&product(&start, &vec![vec![slash()]])?, &parse_name(name)?),
    })
}

fn parse_name(name: &str) -> Option<Alternatives> {
    let Some((before, rest)) = name.split_once('{') else {
        return parse_plain(name).filter(|_| !name.is_empty()).map(|tokens| vec![tokens]);
    };
    let (choices, after) = rest.split_once('}')?;
    let choice = |text: &str| parse_plain(text).filter(|_| !text.is_empty());
    let choices = choices.split(',').map(choice).collect::<Option<_>>()?;
    let start = product(&vec![parse_plain(before)?], &choices)?;
    if after.is_empty() { Some(start) } else { product(&start, &parse_name(after)?) }
}

/// Text with no slash and no braces.
fn parse_plain(text: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(&byte) = rest.split_off_first() {
        tokens.push(match byte {
            b'\\' | b'{' | b'}' => return None,
            b'*' if rest.starts_with(b"*") => return None,
            b'*' => Token::Star,
            b'?' => Token::OneOf((0..=255).filter(|byte| *byte != b'/').collect()),
            b'[' => {
                let end = memchr::memchr(b']', rest).filter(|end| *end > 0)?;
                Token::OneOf(parse_class(&rest.split_off(..=end)?[..end])?)
            }
            _ => Token::OneOf(vec![byte]),
        });
    }
    Some(tokens)
}

/// Letters, digits and ranges of them.
fn parse_class(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let [from, b'-', to, rest @ ..] | [from @ to, rest @ ..] = text {
        if !from.is_ascii_alphanumeric() || !to.is_ascii_alphanumeric() {
            return None;
        }
        bytes.extend(*from..=*to);
        text = rest;
    }
    Some(bytes)
}

fn product(starts: &Alternatives, ends: &Alternatives) -> Option<Alternatives> {
    let joined =
        starts.iter().cartesian_product(ends).map(|(start, end)| [&start[..], end].concat());
    (starts.len() * ends.len() <= States::BITS as usize / 2).then(|| joined.collect())
}

#[cfg(test)]
mod tests {
    use ignore::gitignore::GitignoreBuilder;

    use super::*;

    #[test]
    fn every_glob_that_is_understood_matches_as_in_the_ignore_crate() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |parts: &[&str], most: usize| -> String {
            (0..random.usize(1..=most)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        let parts: Vec<_> =
            "a a b . / / * * ** **/ /** ? [ab] [a-b] [!a] {a,b*} {*,.} {a,} { } [ ] , é \\ !"
                .split(' ')
                .collect();
        let (mut understood, mut matched) = (0, 0);
        for round in 0..12_000 {
            let (glob, folder) = (text(&parts, 5), ["", "a", "a/b"][round % 3]);
            let mut builder = GitignoreBuilder::new("");
            let is_valid = builder.add_line(None, &glob).is_ok();
            let quick = QuickGlob::new(&[&glob], folder.as_bytes());
            let Some(quick) = quick.filter(|_| is_valid) else { continue };
            let reference = builder.build().unwrap();
            understood += 1;
            for _ in 0..40 {
                let path = text(&["a", "b", "a/", "b/", ".", "é"], 4) + &text(&["a", "b"], 1);
                if path.starts_with("./") {
                    continue;
                }
                let whole = std::path::Path::new(folder).join(&path);
                let expected = reference.matched(whole, false).is_ignore();
                assert_eq!(
                    quick.matches(path.as_bytes()),
                    Some(expected),
                    "{glob} {folder} {path}"
                );
                matched += u32::from(expected);
            }
        }
        assert!(understood > 2000 && matched > 5000, "{understood} {matched}");
    }
}
