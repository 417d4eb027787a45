//! The scopes of a Python file, the names that each binds, and its imports.

use std::ops::Range;

use super::SourceFile;

/// Ranges and places are token indexes.
pub(crate) struct Outline {
    /// The module first; a scope comes before those inside it.
    pub scopes: Vec<Scope>,
    pub imports: Vec<Import>,
    pub statements: Vec<Range<usize>>,
}

pub(crate) struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    /// From `def` or `class` to the end of the body.
    pub tokens: Range<usize>,
    pub parent: Option<usize>,
    /// A function's parameters, or a class's bases.
    pub arguments: Vec<String>,
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScopeKind {
    Module,
    Function,
    Class,
}

#[derive(Clone)]
pub(crate) struct Binding {
    pub name: String,
    pub at: usize,
}

/// `import module [as bound]`, or `from module import name [as bound]`.
pub(crate) struct Import {
    /// With the dots of a relative import.
    pub module: String,
    pub name: Option<String>,
    pub bound: String,
    pub statement: Range<usize>,
}

const BLOCK_WORDS: &[&str] =
    &["if", "elif", "else", "for", "while", "try", "except", "finally", "with"];

impl Outline {
    pub(super) fn read(file: &SourceFile) -> Self {
        let module = Scope::new(ScopeKind::Module, "", 0..file.tokens().len(), None);
        let mut outline =
            Self { scopes: vec![module], imports: Vec::new(), statements: statements(file) };
        let mut open: Vec<(usize, usize)> = Vec::new();
        for statement in outline.statements.clone() {
            let indent = file.indent(file.line_of(file.tokens()[statement.start].span.start)).len();
            open.retain(|&(_, header_indent)| header_indent < indent);
            for &(scope, _) in &open {
                outline.scopes[scope].tokens.end = statement.end;
            }
            let scope = open.last().map_or(0, |&(scope, _)| scope);
            let first = statement.start + usize::from(file.word(statement.start) == "async");
            match file.word(first) {
                "def" | "class" if file.is_name(first + 1) => {
                    open.push((outline.scopes.len(), indent));
                    outline.read_definition(file, first, statement, scope);
                }
                "import" | "from" => outline.read_import(file, statement, scope),
                "global" => statement.skip(1).for_each(|at| outline.scopes[0].bind(file, at)),
                _ => outline.scopes[scope].read_bindings(file, statement),
            }
        }
        outline
    }

    /// The innermost scope that holds a token.
    pub(crate) fn scope_at(&self, at: usize) -> &Scope {
        self.scopes.iter().rfind(|scope| scope.tokens.contains(&at)).unwrap_or(&self.scopes[0])
    }

    pub(crate) fn parent(&self, scope: &Scope) -> Option<&Scope> {
        scope.parent.map(|parent| &self.scopes[parent])
    }

    /// The names that code at a token can use. A method does not see its class's names.
    pub(crate) fn visible(&self, at: usize) -> impl Iterator<Item = &Binding> {
        let scopes = std::iter::successors(Some(self.scope_at(at)), |scope| self.parent(scope));
        let scopes =
            scopes.enumerate().filter(|(out, scope)| *out == 0 || scope.kind != ScopeKind::Class);
        scopes.flat_map(|(_, scope)| &scope.bindings)
    }

    pub(crate) fn statement_at(&self, at: usize) -> Range<usize> {
        let index = self.statements.partition_point(|statement| statement.end <= at);
        self.statements.get(index).cloned().unwrap_or_default()
    }

    fn read_definition(
        &mut self,
        file: &SourceFile,
        keyword: usize,
        statement: Range<usize>,
        parent: usize,
    ) {
        let kind = if file.word(keyword) == "def" { ScopeKind::Function } else { ScopeKind::Class };
        self.scopes[parent].bind(file, keyword + 1);
        let mut scope = Scope::new(kind, file.word(keyword + 1), statement.clone(), Some(parent));
        let header =
            statement.take_while(|&at| file.tokens()[at].depth > 0 || file.word(at) != ":");
        for at in header.filter(|&at| file.tokens()[at].depth == 1 && file.is_name(at)) {
            if kind == ScopeKind::Class && matches!(file.word(at + 1), "," | ")" | "[") {
                scope.arguments.push(file.word(at).to_owned());
            } else if kind == ScopeKind::Function && matches!(file.word_before(at), "(" | "," | "*")
            {
                scope.arguments.push(file.word(at).to_owned());
                scope.bind(file, at);
            }
        }
        self.scopes.push(scope);
    }

    fn read_import(&mut self, file: &SourceFile, statement: Range<usize>, scope: usize) {
        let Some(keyword) = statement.clone().find(|&at| file.word(at) == "import") else { return };
        let join = |tokens: &[usize]| tokens.iter().map(|&at| file.word(at)).collect::<String>();
        let from: Vec<usize> = (statement.start + 1..keyword).collect();
        let list: Vec<usize> = (keyword + 1..statement.end)
            .filter(|&at| !matches!(file.word(at), "(" | ")" | "\\"))
            .collect();
        for item in list.split(|&at| file.word(at) == ",") {
            let (path, bound) = match item {
                [path @ .., word, alias] if file.word(*word) == "as" => (path, *alias),
                [first, ..] => (item, *first),
                [] => continue,
            };
            let (module, name) =
                if from.is_empty() { (join(path), None) } else { (join(&from), Some(join(path))) };
            self.scopes[scope].bind(file, bound);
            self.imports.push(Import {
                module,
                name,
                bound: file.word(bound).to_owned(),
                statement: statement.clone(),
            });
        }
    }
}

impl Scope {
    fn new(kind: ScopeKind, name: &str, tokens: Range<usize>, parent: Option<usize>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            tokens,
            parent,
            arguments: Vec::new(),
            bindings: Vec::new(),
        }
    }

    fn bind(&mut self, file: &SourceFile, at: usize) {
        if file.is_name(at) {
            self.bindings.push(Binding { name: file.word(at).to_owned(), at });
        }
    }

    /// The names of comprehensions and lambdas are counted as the enclosing scope's.
    fn read_bindings(&mut self, file: &SourceFile, statement: Range<usize>) {
        let outermost = |at: &usize, word| file.tokens()[*at].depth == 0 && file.word(*at) == word;
        let is_block = BLOCK_WORDS.contains(&file.word(statement.start));
        let start = statement
            .clone()
            .find(|at| is_block && outermost(at, ":"))
            .map_or(statement.start, |colon| colon + 1);
        let annotation = (start..statement.end)
            .find(|at| outermost(at, ":"))
            .filter(|&colon| colon == start + 1);
        let assigned = start
            ..annotation.or((start..statement.end).rfind(|at| outermost(at, "="))).unwrap_or(start);
        let mut list_end = None;
        for at in statement {
            let word = file.word(at);
            let is_plain = !file.is_member(at) && !matches!(file.word(at + 1), "." | "[" | "(");
            let is_index = || {
                file.opener(at).is_some_and(|open| {
                    open > start && !matches!(file.word_before(open), "," | "(" | "=")
                })
            };
            match word {
                "for" => list_end = Some("in"),
                "lambda" => list_end = Some(":"),
                _ if list_end == Some(word) => list_end = None,
                _ if is_plain
                    && (list_end.is_some()
                        || (assigned.contains(&at)
                            && (file.tokens()[at].depth == 0 || !is_index()))) =>
                {
                    self.bind(file, at)
                }
                _ if file.word_before(at) == "as" || file.word(at + 1) == ":=" => {
                    self.bind(file, at)
                }
                _ => {}
            }
        }
    }
}

fn statements(file: &SourceFile) -> Vec<Range<usize>> {
    let tokens = file.tokens();
    let starts_one = |&at: &usize| {
        at == 0 || {
            let (before, token) = (&tokens[at - 1], &tokens[at]);
            let goes_on = token.depth > 0
                || matches!(file.word(at), ")" | "]" | "}")
                || file.word_before(at) == "\\";
            !goes_on
                && (file.word_before(at) == ";"
                    || file.text[before.span.end..token.span.start].contains('\n'))
        }
    };
    let starts: Vec<usize> = (0..tokens.len()).filter(starts_one).chain([tokens.len()]).collect();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
