//! Hides from the grammar the uses of the preprocessor that it cannot parse. Recovering from them
//! is slow, and may lose a whole function.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memmem};
use rustc_hash::FxHashMap;

/// Macros that stand for attributes.
const ANNOTATIONS: &str = "
    __init __exit __initdata __exitdata __initconst __meminit __net_init __net_exit __net_initdata
    __user __kernel __iomem __percpu __rcu __force __bitwise __sched __ref __weak __cold __hot __pure
    __visible __noreturn __must_check __maybe_unused __always_unused __used __unused __packed
    __read_mostly __ro_after_init __randomize_layout __attribute_const__ __latent_entropy __malloc
    __deprecated __nonstring __kprobes __cacheline_aligned __cacheline_aligned_in_smp
    ____cacheline_aligned ____cacheline_aligned_in_smp asmlinkage noinline noinline_for_stack
    notrace noinstr __init_memblock __init_or_module __softirq_entry __irq_entry __lockfunc
    Q_OBJECT";
/// The same, with arguments.
const CALLED_ANNOTATIONS: &str = "
    __acquires __releases __must_hold __printf __scanf __aligned __section __alloc_size
    __counted_by GUARDED_BY PT_GUARDED_BY LOCKS_EXCLUDED EXCLUSIVE_LOCKS_REQUIRED
    EXCLUSIVE_LOCK_FUNCTION UNLOCK_FUNCTION SHARED_LOCKS_REQUIRED
    ABSL_GUARDED_BY ABSL_EXCLUSIVE_LOCKS_REQUIRED ABSL_LOCKS_EXCLUDED";
/// Bounds the search for a closing parenthesis, which may never come.
const MAX_ARGUMENT_BYTES: usize = 2000;

#[derive(Clone, Copy)]
enum Annotation {
    Bare,
    Called,
}

fn annotation(word: &[u8]) -> Option<Annotation> {
    static BY_NAME: LazyLock<FxHashMap<&[u8], Annotation>> = LazyLock::new(|| {
        let named = |names: &'static str, kind| {
            names.split_ascii_whitespace().map(move |name| (name.as_bytes(), kind))
        };
        named(ANNOTATIONS, Annotation::Bare)
            .chain(named(CALLED_ANNOTATIONS, Annotation::Called))
            .collect()
    });
    BY_NAME.get(word).copied()
}

/// Every byte keeps its offset.
pub(super) fn hide(text: &str) -> String {
    let source = text.as_bytes();
    let (out, conditionals) = (source.to_vec(), Vec::new());
    let mut scanner = Scanner { source, out, conditionals, depth: 0, previous: b';' };
    let mut at = 0;
    while at < source.len() {
        at = scanner.token(at);
    }
    String::from_utf8(scanner.out).unwrap_or_else(|_| text.to_owned())
}

struct Conditional {
    depth: i32,
    /// Where a branch began that is to be hidden.
    hidden_from: Option<usize>,
}

struct Scanner<'s> {
    source: &'s [u8],
    out: Vec<u8>,
    conditionals: Vec<Conditional>,
    /// Of braces and parentheses.
    depth: i32,
    /// The last byte of the last token.
    previous: u8,
}

impl<'s> Scanner<'s> {
    /// Gives where the next one may start.
    fn token(&mut self, at: usize) -> usize {
        let byte = self.source[at];
        let end = match byte {
            b' ' | b'\t' | b'\n' | b'\r' => return at + 1,
            b'/' if let Some(end) = self.comment_end(at) => return end,
            b'#' => return self.directive(at),
            b'"' | b'\'' => self.quote_end(at),
            _ if is_in_word(byte) => self.word(at),
            _ => {
                self.depth += i32::from(b"{(".contains(&byte)) - i32::from(b"})".contains(&byte));
                at + 1
            }
        };
        self.previous = self.source[end - 1];
        end
    }

    fn word(&mut self, start: usize) -> usize {
        let word = self.word_at(start);
        let end = start + word.len();
        let next = self.after_spaces(end);
        let is_before_word = !self.word_at(next).is_empty();
        let is_called = self.source.get(next) == Some(&b'(');
        match annotation(word) {
            // Some of these are also the names of variables.
            Some(Annotation::Bare) if word[0] == b'_' || is_before_word => self.blank(start..end),
            Some(Annotation::Called) if let Some(end) = self.arguments_end(next) => {
                self.blank(start..end);
                return end;
            }
            _ if is_before_word && is_export_marker(word) => self.blank(start..end),
            _ if word == b"__always_inline" => self.replace(start..end, b"inline"),
            // A type as a macro's argument, as in `container_of(p, struct inode, list)`.
            _ if matches!(word, b"struct" | b"unsigned")
                && is_before_word
                && b"(,".contains(&self.previous) =>
            {
                let after_name = next + self.word_at(next).len();
                // Alone in parentheses it is a cast.
                if matches!(
                    (self.previous, self.source.get(after_name)),
                    (_, Some(b',')) | (b',', Some(b')'))
                ) {
                    self.blank(start..end);
                }
            }
            // Otherwise `static DEFINE_MUTEX(lock);` would declare the macro.
            _ if word == b"static" && is_declaring_macro(self.word_at(next)) => {
                self.blank(start..end)
            }
            // As in `do { … } while_each_thread(a, b);`.
            _ if is_called && self.previous == b'}' && word.starts_with(b"while_") => {
                self.replace(start..end, b"while");
            }
            _ if is_called && self.depth > 0 && is_loop(word) => self.end_loop_head(start, next),
            _ if is_called && word.starts_with(b"SYSCALL_DEFINE") => {
                return self.system_call(start, next, b"long sys_").unwrap_or(end);
            }
            _ if is_called && word.starts_with(b"COMPAT_SYSCALL_DEFINE") => {
                return self.system_call(start, next, b"long compat_sys_").unwrap_or(end);
            }
            _ => {}
        }
        end
    }

    /// Makes a statement of the head of `list_for_each(a, b) body`.
    fn end_loop_head(&mut self, start: usize, open: usize) {
        let is_first_on_line =
            self.source[..start].iter().rfind(|it| !b" \t".contains(it)) == Some(&b'\n');
        let Some(end) = self.arguments_end(open).filter(|_| is_first_on_line) else { return };
        let body = self.after_spaces(end);
        if body > end
            && self.source.get(body).is_some_and(|it| b"{/".contains(it) || is_in_word(*it))
        {
            self.out[end] = b';';
        }
    }

    /// Makes `long sys_open()` of `SYSCALL_DEFINE2(open, …)`.
    fn system_call(&mut self, start: usize, open: usize, head: &[u8]) -> Option<usize> {
        let end = self.arguments_end(open)?;
        self.replace(start..end, &[head, self.word_at(open + 1), b"()"].concat());
        Some(end)
    }

    /// A conditional may cut through any construct, so its lines go and its branches all stay,
    /// unless one leaves a bracket open that the next would open again.
    fn directive(&mut self, start: usize) -> usize {
        let (name_start, end) = (self.after_spaces(start + 1), self.directive_end(start));
        let name = self.word_at(name_start);
        match name {
            b"if" | b"ifdef" | b"ifndef" => {
                let is_dead = self.word_at(self.after_spaces(name_start + name.len())) == b"0";
                let hidden_from = is_dead.then_some(start);
                self.conditionals.push(Conditional { depth: self.depth, hidden_from });
            }
            b"else" | b"elif" | b"elifdef" | b"elifndef" | b"endif" => {
                let Some(mut conditional) = self.conditionals.pop() else { return end };
                if let Some(from) = conditional.hidden_from.take() {
                    self.blank(from..start);
                    self.depth = conditional.depth;
                } else if self.depth != conditional.depth {
                    conditional = Conditional { depth: self.depth, hidden_from: Some(start) };
                }
                if name != b"endif" {
                    self.conditionals.push(conditional);
                }
            }
            b"define" => {
                self.blank_comments(start..end);
                self.unname_variadic(self.after_spaces(name_start + name.len()));
                return end;
            }
            b"include" => return end,
            _ => {}
        }
        self.blank(start..end);
        end
    }

    /// The grammar does not know `#define name(arguments...)`.
    fn unname_variadic(&mut self, name_start: usize) {
        let Some(end) = self.arguments_end(name_start + self.word_at(name_start).len()) else {
            return;
        };
        if let Some(head) = self.source[..end].strip_suffix(b"...)") {
            let length = head.iter().rev().take_while(|byte| is_in_word(**byte)).count();
            self.blank(head.len() - length..head.len());
        }
    }

    /// The grammar ends a macro's body at a comment.
    fn blank_comments(&mut self, mut within: Range<usize>) {
        while let Some(found) = memchr::memchr2(b'/', b'"', &self.source[within.clone()]) {
            let at = within.start + found;
            if self.source[at] == b'"' {
                within.start = self.quote_end(at).min(within.end);
                continue;
            }
            let end = self.comment_end(at).map(|end| end.min(within.end));
            if let Some(end) = end {
                self.blank(at..end);
            }
            within.start = end.unwrap_or(at + 1);
        }
    }

    fn directive_end(&self, mut at: usize) -> usize {
        while let Some(found) = memchr::memchr3(b'\n', b'/', b'"', &self.source[at..]) {
            at += found;
            let is_continued = matches!(self.source[..at], [.., b'\\'] | [.., b'\\', b'\r']);
            at = match self.source[at] {
                b'\n' if !is_continued => return at,
                b'"' => self.quote_end(at),
                _ => self.comment_end(at).unwrap_or(at + 1),
            };
        }
        self.source.len()
    }

    fn comment_end(&self, start: usize) -> Option<usize> {
        let rest = &self.source[start..];
        let length = match rest {
            [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").map(|at| at + 4),
            [b'/', b'/', ..] => memchr(b'\n', rest),
            _ => return None,
        };
        Some(start + length.unwrap_or(rest.len()))
    }

    /// One that is not closed ends with its line.
    fn quote_end(&self, start: usize) -> usize {
        let rest = &self.source[start..];
        if self.previous == b'R' && rest.starts_with(b"\"(") {
            return start + memmem::find(rest, b")\"").map_or(rest.len(), |at| at + 2);
        }
        let mut at = 1;
        while at < rest.len() && rest[at] != rest[0] && rest[at] != b'\n' {
            at += 1 + usize::from(rest[at] == b'\\');
        }
        start + rest.len().min(at + usize::from(rest.get(at) == Some(&rest[0])))
    }

    fn arguments_end(&self, open: usize) -> Option<usize> {
        let rest = self.source.get(open..).filter(|rest| rest.starts_with(b"("))?;
        let mut depth = 0;
        let close = rest.iter().take(MAX_ARGUMENT_BYTES).position(|byte| {
            depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
            depth == 0
        })?;
        Some(open + close + 1)
    }

    fn word_at(&self, start: usize) -> &'s [u8] {
        let rest = &self.source[start..];
        &rest[..rest.iter().take_while(|byte| is_in_word(**byte)).count()]
    }

    fn after_spaces(&self, start: usize) -> usize {
        self.source.len() - self.source[start..].trim_ascii_start().len()
    }

    fn blank(&mut self, range: Range<usize>) {
        self.out[range].fill(b' ');
    }

    fn replace(&mut self, range: Range<usize>, with: &[u8]) {
        self.blank(range.clone());
        self.out[range.start..][..with.len()].copy_from_slice(with);
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_loop(word: &[u8]) -> bool {
    [&b"for_each"[..], b"do_each", b"foreach", b"FOREACH", b"FOR_EACH"]
        .iter()
        .any(|mark| word.windows(mark.len()).any(|part| part == *mark))
}

fn is_declaring_macro(word: &[u8]) -> bool {
    word.starts_with(b"DEFINE_") || word.starts_with(b"DECLARE_")
}

fn is_export_marker(word: &[u8]) -> bool {
    word.ends_with(b"_EXPORT") || word.ends_with(b"_API")
}
