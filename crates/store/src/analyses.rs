//! Records of analyses.

use fumehood_types::analysis::{Analysis, AnalysisSummary, Exchange};
use fumehood_types::{AnalysisId, AuditEntry, Owner, Page, word};
use sqlx::Row;

use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{Error, Paging, Store, audit};

impl Store {
    pub async fn add_analysis(
        &self,
        analysis: &Analysis,
        instance: &str,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        sqlx::query(
            "INSERT INTO analyses (id, instance, tenant, user_id, conversation, status, question, created_at, record, transcript)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, '[]')",
        )
        .bind(analysis.id.as_str())
        .bind(instance)
        .bind(&analysis.owner.tenant)
        .bind(user_column(&analysis.owner))
        .bind(&analysis.conversation)
        .bind(word(&analysis.status))
        .bind(audit::without_nul(&analysis.question))
        .bind(analysis.created_at.micros())
        .bind(serde_json::to_string(analysis)?)
        .execute(&mut *transaction)
        .await?;
        self.audit(&mut transaction, entry).await?;
        Ok(transaction.commit().await?)
    }

    /// Also makes it `instance`'s. One that has finished, or was erased, stays as it is.
    pub async fn update_analysis(&self, analysis: &Analysis, instance: &str) -> Result<(), Error> {
        let update = sqlx::query("UPDATE analyses SET status = $1, record = $2, instance = $3 WHERE id = $4 AND instance IS NOT NULL")
            .bind(word(&analysis.status))
            .bind(serde_json::to_string(analysis)?)
            .bind((!analysis.status.is_finished()).then_some(instance))
            .bind(analysis.id.as_str());
        self.database.execute(update).await.map(drop)
    }

    pub async fn update_transcript(
        &self,
        id: &AnalysisId,
        transcript: &[Exchange],
        entry: Option<&AuditEntry>,
    ) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        let update = sqlx::query("UPDATE analyses SET transcript = $1 WHERE id = $2")
            .bind(serde_json::to_string(transcript)?)
            .bind(id.as_str());
        update.execute(&mut *transaction).await?;
        if let Some(entry) = entry {
            self.audit(&mut transaction, entry).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Whoever owns it.
    pub async fn analysis(&self, id: &AnalysisId) -> Result<Option<Analysis>, Error> {
        let query = sqlx::query("SELECT record FROM analyses WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .map(|row| row.json("record"))
            .transpose()
    }

    pub async fn transcript(&self, id: &AnalysisId) -> Result<Vec<Exchange>, Error> {
        let query = sqlx::query("SELECT transcript FROM analyses WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .map_or(Ok(Vec::new()), |row| row.json("transcript"))
    }

    pub async fn analyses(
        &self,
        owner: &Owner,
        conversation: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<AnalysisSummary>, Error> {
        Listing::new(
            "SELECT id, status, conversation, question, created_at FROM analyses WHERE 1 = 1",
        )
        .owned_by(owner)
        .text("conversation =", conversation)
        .fetch(&self.database.readers, paging, |row| {
            Ok(AnalysisSummary {
                id: row.word("id")?,
                status: row.word("status")?,
                conversation: row.try_get("conversation")?,
                question: row.try_get("question")?,
                created_at: row.time("created_at")?,
            })
        })
        .await
    }

    /// Each with the instance that works on it.
    pub async fn unfinished_analyses(&self) -> Result<Vec<(AnalysisId, String)>, Error> {
        let rows = sqlx::query("SELECT id, instance FROM analyses WHERE instance IS NOT NULL")
            .fetch_all(&self.database.readers)
            .await?;
        rows.iter()
            .map(|row| Ok((row.word("id")?, row.try_get("instance")?)))
            .collect()
    }

    pub async fn delete_analysis(&self, id: &AnalysisId, entry: &AuditEntry) -> Result<(), Error> {
        self.change("DELETE FROM analyses WHERE id = $1", id.as_str(), entry)
            .await
    }
}
