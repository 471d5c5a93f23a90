use crate::fixture::{CALLS, Fixture};

const LIST_HEADER: &str = "typedef struct node node;
struct node { node *next; int (*visit)(node *); union { int count; }; };
typedef struct { node *head; } list;
#define LIMIT 4
#define first(l) ((l)->head)
int push(list *l, node *n);
int report(const char *format, ...);
static inline int is_empty(list *l) { return !l->head; }
";
const LIST: &str = r#"#include "list.h"
#define trace(f, rest...) f(report(",", (1, 2)), push(rest, 0))
static int check(void) { return LIMIT; }
int push(list *l, node *n) { return check(); }
int report(const char *format, ...) { return 0; }
"#;
const MAIN: &str = r#"#include <list.h>
static int check(void);
static int __init start(list *l, char __user *name) __acquires(l)
{
    node *n;
    list_for_each_entry(n, l, next) {
        push(l, n);
    }
    for_each_node(n)
        check();
#ifdef DEBUG
    if (is_empty(l)) {
#else
    if (!l) {
#endif
        report("%d %d", 1, 2);
    }
    first(l);
    return l->head->next->visit(n);
}
static int check(void) { return 0; }
SYSCALL_DEFINE1(begin, list __user *, l)
{
    return start(l, 0);
}
"#;

#[test]
fn resolves_statics_prototypes_and_code_among_macros() {
    let project =
        Fixture::new(&[("include/list.h", LIST_HEADER), ("list.c", LIST), ("main.c", MAIN)]);
    project.has_edges(
        CALLS,
        "start calls push@list.c:4
         start calls check@main.c:21
         start calls is_empty
         start calls report@list.c:5
         start calls first
         start calls node.visit
         trace calls report@list.c:5
         trace calls push@list.c:4
         push calls check@list.c:3
         sys_begin calls start",
    );
    project.declares(
        "include/list.h",
        "type node, struct node, field node.next, field node.visit, field node.count, struct list,
         field list.head, constant LIMIT, macro first, function push, function report,
         function is_empty",
    );
}

#[test]
fn prefers_the_namesake_in_an_included_header() {
    let project = Fixture::new(&[
        ("a/io.h", "static inline void put(void) {}\n"),
        ("b/io.h", "static inline void put(void) {}\n"),
        ("b/all.h", "#include \"io.h\"\n"),
        ("main.c", "#include \"b/all.h\"\nvoid run(void) { put(); }\n"),
    ]);
    project.has_edges(CALLS, "run calls put@b/io.h:1");
    project.is_used_by("b/io.h:1", CALLS, "run");
}

#[test]
fn text_that_is_cut_short_costs_only_itself() {
    for ending in
        ["#", "#define f(a", "#if 0\n#else", "/* é", "\"é\\", "__printf(é", "SYSCALL_DEFINE0("]
    {
        let text = format!("void one(void) {{}}\nvoid two(void) {{ one(); }}\n{ending}");
        Fixture::new(&[("cut.c", &text)]).has_edges(CALLS, "two calls one");
    }
}

#[test]
fn a_static_function_with_a_common_name_is_used_in_its_file_and_those_that_include_it() {
    let others: Vec<_> = (0..60).map(|n| format!("other{n}.c")).collect();
    let mut files = vec![
        ("alone.c", "static void reset(void) {}\nvoid own(void) { reset(); }\n"),
        ("part.c", "static void reset(void) {}\n"),
        ("whole.c", "#include \"part.c\"\nvoid outer(void) { reset(); }\n"),
    ];
    files.extend(others.iter().map(|path| (&**path, "void f(struct s *p) { p->reset(); }\n")));
    let project = Fixture::new(&files);
    project.is_used_by("alone.c#reset", CALLS, "own");
    project.is_used_by("part.c#reset", CALLS, "outer");
}
