//! Works out which symbol a site means.

use crate::facts::Site;
use crate::kinds::How;
use crate::project::{FileId, Project, SymbolRef};

pub(crate) struct Resolution {
    pub(crate) how: How,
    /// One, unless it is ambiguous.
    pub(crate) targets: Vec<SymbolRef>,
}

/// Lasts for one question, on one thread, so it may remember whatever it works out.
pub(crate) struct Resolver<'p>(&'p Project);

impl<'p> Resolver<'p> {
    pub(crate) fn new(project: &'p Project) -> Resolver<'p> {
        Resolver(project)
    }

    /// `None` for a name from outside the project. A construction leads to the constructor if one
    /// is declared, and else to the type. An import of a whole file leads to that file's symbol.
    pub(crate) fn resolve(&mut self, _file: FileId, _site: &Site) -> Option<Resolution> {
        None
    }

    /// Every `Site::name` that may lead to the symbol: its own, its aliases, a constructor's type.
    pub(crate) fn spellings(&mut self, _symbol: SymbolRef) -> Vec<String> {
        Vec::new()
    }

    /// The type, module or file that it is a member of, even if it is declared outside that.
    pub(crate) fn container(&mut self, _symbol: SymbolRef) -> Option<SymbolRef> {
        None
    }

    /// The reverse of [`Resolver::container`].
    pub(crate) fn members(&mut self, _symbol: SymbolRef) -> Vec<SymbolRef> {
        Vec::new()
    }

    /// The methods of bases and interfaces through which a method can be called.
    pub(crate) fn overridden(&mut self, _method: SymbolRef) -> Vec<SymbolRef> {
        Vec::new()
    }

    /// Pairs of a type and an interface, one of them `symbol`, that no site declares, as in Go.
    pub(crate) fn implicit_implementations(
        &mut self,
        _symbol: SymbolRef,
    ) -> Vec<(SymbolRef, SymbolRef)> {
        Vec::new()
    }
}
