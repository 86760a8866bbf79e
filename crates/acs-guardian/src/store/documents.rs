//! Documents: credentials, devices and the like. Each is sealed with the receipt key, so that whoever can only edit the
//! database can make none and change none.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tx::{from_json, to_json};
use super::{Query, StoreError, Tx};

/// No session has this name.
const SEALER: &str = "+documents";

/// What the table `documents` can hold.
pub(crate) trait Document: Serialize + DeserializeOwned {
    /// The name of all documents of this type.
    const KIND: &'static str;
}

impl Tx<'_> {
    pub(crate) fn document<D: Document>(&mut self, id: &str) -> Result<Option<D>, StoreError> {
        // PostgreSQL would refuse the statement.
        if !self.is_migrated || id.contains('\0') {
            return Ok(None);
        }
        let statement = "SELECT document, seal FROM documents WHERE kind = ?1 AND id = ?2";
        let row = self.sql.rows(statement, &[D::KIND.into(), id.into()])?.pop();
        row.map(|mut row| self.unseal(id, &row.text(), &row.text())).transpose()
    }

    /// Reads a document and keeps other writers away from it, whether or not it exists yet.
    pub(crate) fn lock_document<D: Document>(&mut self, id: &str) -> Result<Option<D>, StoreError> {
        self.sql.lock(&format!("{} {}", D::KIND, id.replace('\0', "")))?;
        self.document(id)
    }

    /// A page of documents with their ids, which come past `after`.
    pub(crate) fn documents<D: Document>(&mut self, after: &str) -> Result<Vec<(String, D)>, StoreError> {
        if !self.is_migrated {
            return Ok(Vec::new());
        }
        let statement = format!(
            "SELECT id, document, seal FROM documents WHERE kind = ?1 AND id > ?2 ORDER BY id LIMIT {}",
            Query::PAGE
        );
        let mut page = Vec::new();
        for mut row in self.sql.rows(&statement, &[D::KIND.into(), after.into()])? {
            let id = row.text();
            match self.unseal(&id, &row.text(), &row.text()) {
                Ok(document) => page.push((id, document)),
                // One bad row must not hide the others. `acs verify` names it.
                Err(StoreError::Altered(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(page)
    }

    /// Every document that `is_wanted`, with its id.
    pub(crate) fn find_documents<D: Document>(
        &mut self,
        is_wanted: impl Fn(&D) -> bool,
    ) -> Result<Vec<(String, D)>, StoreError> {
        let mut found = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.documents::<D>(&after)?;
            let Some((last, _)) = page.last() else { return Ok(found) };
            after.clone_from(last);
            found.extend(page.into_iter().filter(|(_, document)| is_wanted(document)));
        }
    }

    /// The ids alone. They need no receipt key.
    pub(crate) fn document_ids<D: Document>(&mut self) -> Result<Vec<String>, StoreError> {
        if !self.is_migrated {
            return Ok(Vec::new());
        }
        let rows = self.sql.rows("SELECT id FROM documents WHERE kind = ?1", &[D::KIND.into()])?;
        Ok(rows.into_iter().map(|mut row| row.text()).collect())
    }

    /// The kind and the id of each document that does not fit its seal.
    pub(crate) fn altered_documents(&mut self) -> Result<Vec<String>, StoreError> {
        let sealer = self.receipt_key()?.for_session(SEALER);
        let statement = "SELECT kind, id, document, seal FROM documents WHERE (kind, id) > (?1, ?2)
            ORDER BY kind, id LIMIT ?3";
        let mut altered = Vec::new();
        let mut kind = String::new();
        let mut id = String::new();
        let mut has_more = self.is_migrated;
        while has_more {
            let rows = self.sql.rows(statement, &[(&kind).into(), (&id).into(), Query::PAGE.into()])?;
            has_more = !rows.is_empty();
            for mut row in rows {
                kind = row.text();
                id = row.text();
                if !sealer.record_is_sealed(sealed_text(&kind, &id, &row.text()).as_bytes(), &row.text()) {
                    altered.push(format!("{kind} {id}"));
                }
            }
        }
        Ok(altered)
    }

    pub(crate) fn save_document<D: Document>(&mut self, id: &str, document: &D) -> Result<(), StoreError> {
        if !self.is_migrated {
            return Err(StoreError::Unavailable("it has an older format; start a Guardian to migrate it".into()));
        }
        let text = to_json(document);
        let seal = self.receipt_key()?.for_session(SEALER).seal_record(sealed_text(D::KIND, id, &text).as_bytes());
        self.sql.run(
            "INSERT INTO documents (kind, id, document, seal) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (kind, id) DO UPDATE SET document = excluded.document, seal = excluded.seal",
            &[D::KIND.into(), id.into(), (&text).into(), (&seal).into()],
        )
    }

    pub(crate) fn delete_document<D: Document>(&mut self, id: &str) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM documents WHERE kind = ?1 AND id = ?2", &[D::KIND.into(), id.into()])
    }

    fn unseal<D: Document>(&self, id: &str, text: &str, seal: &str) -> Result<D, StoreError> {
        let sealer = self.receipt_key()?.for_session(SEALER);
        if !sealer.record_is_sealed(sealed_text(D::KIND, id, text).as_bytes(), seal) {
            return Err(StoreError::Altered(D::KIND));
        }
        from_json(text, D::KIND)
    }
}

/// With its place in it, one document cannot stand in for another.
fn sealed_text(kind: &str, id: &str, text: &str) -> String {
    format!("{kind}\n{id}\n{text}")
}
