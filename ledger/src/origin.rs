//! Where a ledger is stored, once its [`Place`] has been parsed. Hosts and readers both open a ledger from this.

use std::sync::Arc;

use crate::engine::Engine;
use crate::log::MemoryStore;
use crate::log::folder::layout::Layout;
use crate::place::Site;
use crate::{Place, Result};

#[derive(Clone)]
pub(crate) enum Origin {
    /// The hosts of an in-memory ledger share its engine.
    Memory(Arc<Engine>, MemoryStore),
    Folder(Layout),
    #[cfg(feature = "postgres")]
    Postgres(Arc<crate::log::postgres::Address>),
}

impl Origin {
    pub fn of(place: &Place) -> Result<Self> {
        match place.site()? {
            Site::Path(folder) => Layout::new(folder).map(Self::Folder),
            #[cfg(feature = "postgres")]
            Site::Postgres(url) => Ok(Self::Postgres(Arc::new(crate::log::postgres::Address::new(url)?))),
            #[cfg(not(feature = "postgres"))]
            Site::Postgres(url) => Err(crate::place::no_postgres(url)),
        }
    }
}
