//! The queries on requests, findings and spend.

use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension as _, Params, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::{Store, StoreError};
use crate::config::Retention;
use crate::digest::Digest;
use crate::governor::budget::Amount;
use crate::proxy::{Findings, Memo, Record, Tally};

const HOUR: i64 = 3_600_000_000;
/// How many of a session's latest requests can be a predecessor after a restart.
const RECALLED: i64 = 16;
/// Requests removed in one go, so that a large sweep never holds up new records for long.
const SWEEP_STEP: i64 = 5000;

pub struct Entry {
    pub record: Record,
    pub session_key: Option<Digest>,
    /// A [`Memo`] as JSON.
    pub memo: Option<String>,
    /// The accounts that the request is charged to, and how much.
    pub charge: Option<([String; 3], Amount)>,
    pub log_lines: String,
}

#[derive(Clone, Default)]
pub struct Filter {
    pub session_id: Option<String>,
    pub model: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Store {
    /// The newest `limit` requests with an id below `before`, oldest first.
    pub async fn requests(
        &self,
        session: Option<String>,
        before: Option<u64>,
        limit: u32,
    ) -> Result<Vec<Record>, StoreError> {
        let before = before.map_or(i64::MAX, signed);
        self.read_settled(move |db| {
            let mut records = match session {
                Some(session) => documents(
                    db,
                    "SELECT record FROM requests WHERE session_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
                    params![session, before, limit],
                ),
                None => documents(
                    db,
                    "SELECT record FROM requests WHERE id < $1 ORDER BY id DESC LIMIT $2",
                    params![before, limit],
                ),
            }?;
            records.reverse();
            Ok(records)
        })
        .await
    }

    pub async fn request(&self, id: u64) -> Result<Option<Record>, StoreError> {
        self.read_settled(move |db| {
            Ok(documents(db, "SELECT record FROM requests WHERE id = $1", [signed(id)])?.pop())
        })
        .await
    }

    /// Oldest first.
    pub async fn memos(&self, session_id: String, session_key: Digest) -> Result<Vec<Memo>, StoreError> {
        self.read(move |db| {
            let query =
                "SELECT memo FROM requests WHERE session_id = $1 AND session_key = $2 AND memo IS NOT NULL
                         ORDER BY id DESC LIMIT $3";
            let mut memos = documents(db, query, params![session_id, session_key.to_string(), RECALLED])?;
            memos.reverse();
            Ok(memos)
        })
        .await
    }

    pub async fn spent(&self, account: String) -> Result<Amount, StoreError> {
        self.read_settled(move |db| {
            let mut query = db.prepare_cached("SELECT tokens, cost FROM spend WHERE account = $1")?;
            let amount = query
                .query_row([account], |row| Ok(Amount { tokens: unsigned(row.get(0)?), cost: row.get(1)? }));
            Ok(amount.optional()?.unwrap_or_default())
        })
        .await
    }

    /// Whole hours come from their sums. Only a session, or the ends of a period, are read by request.
    pub async fn findings(&self, filter: Filter) -> Result<Findings, StoreError> {
        self.read_settled(move |db| {
            let since = filter.since.map_or(0, |time| time.as_microsecond().max(0));
            let until = filter.until.map_or(i64::MAX, |time| time.as_microsecond().max(0));
            let hours = (since + HOUR - 1) / HOUR..until / HOUR;
            let mut findings = Findings::default();
            if filter.session_id.is_some() || hours.is_empty() {
                add_requests(db, &filter, since..until, &mut findings)?;
            } else {
                add_requests(db, &filter, since..hours.start * HOUR, &mut findings)?;
                add_hours(db, filter.model.as_deref(), &hours, &mut findings)?;
                add_requests(db, &filter, hours.end * HOUR..until, &mut findings)?;
            }
            Ok(findings)
        })
        .await
    }
}

fn add_requests(
    db: &Connection,
    filter: &Filter,
    ids: Range<i64>,
    findings: &mut Findings,
) -> Result<(), StoreError> {
    let of_session = if filter.session_id.is_some() { "session_id = $3" } else { "$3 IS NULL" };
    let mut query = db.prepare_cached(&format!(
        "SELECT record FROM requests WHERE id >= $1 AND id < $2 AND {of_session} ORDER BY id"
    ))?;
    for json in
        query.query_map(params![ids.start, ids.end, filter.session_id], |row| row.get::<_, String>(0))?
    {
        let record: Record = serde_json::from_str(&json?)?;
        if let Some(churn) = record.churn.filter(|_| filter.model.is_none() || filter.model == record.model) {
            findings.add(Tally::of(record.id, &churn));
        }
    }
    Ok(())
}

fn add_hours(
    db: &Connection,
    model: Option<&str>,
    hours: &Range<i64>,
    findings: &mut Findings,
) -> Result<(), StoreError> {
    let mut query = db.prepare_cached(
        "SELECT MIN(cause), MIN(location), SUM(requests), SUM(avoidable_tokens), SUM(avoidable_cost), SUM(predicted),
                SUM(repairable), SUM(repaired), MAX(last_request_id)
         FROM findings WHERE hour >= $1 AND hour < $2 AND model = COALESCE($3, model) GROUP BY habit",
    )?;
    let mut rows = query.query(params![hours.start, hours.end, model])?;
    while let Some(row) = rows.next()? {
        let count = |column: usize| row.get(column).map(unsigned);
        findings.add(Tally {
            cause: serde_json::from_str(&row.get::<_, String>(0)?)?,
            location: serde_json::from_str(&row.get::<_, String>(1)?)?,
            requests: count(2)?,
            avoidable_tokens: count(3)?,
            avoidable_cost: row.get(4)?,
            predicted_requests: count(5)?,
            repairable_requests: count(6)?,
            repaired_requests: count(7)?,
            last_request_id: count(8)?,
        });
    }
    Ok(())
}

pub(super) fn insert(connection: &mut Connection, entries: &[Entry]) -> Result<(), StoreError> {
    let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut by_hour: HashMap<(i64, &str), Findings> = HashMap::new();
    let mut by_account: HashMap<&str, (Amount, u64)> = HashMap::new();
    for Entry { record, session_key, memo, charge, .. } in entries {
        let (id, key) = (signed(record.id), session_key.map(|key| key.to_string()));
        db.prepare_cached("INSERT INTO requests VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING")?
            .execute(params![id, record.session_id, key, serde_json::to_string(record)?, memo])?;
        if let Some(churn) = &record.churn {
            let model = record.model.as_deref().unwrap_or_default();
            by_hour.entry((id / HOUR, model)).or_default().add(Tally::of(record.id, churn));
        }
        for (account, amount) in
            charge.iter().flat_map(|(accounts, amount)| accounts.iter().map(move |a| (a, amount)))
        {
            let (sum, last_id) = by_account.entry(account).or_default();
            sum.add(*amount);
            *last_id = record.id;
        }
    }
    for ((hour, model), findings) in &by_hour {
        findings.tallies().try_for_each(|(habit, tally)| add_to_hour(&db, *hour, model, habit, tally))?;
    }
    for (account, (amount, last_id)) in by_account {
        db.prepare_cached(
            "INSERT INTO spend VALUES ($1, $2, $3, $4) ON CONFLICT (account) DO UPDATE SET
             tokens = spend.tokens + excluded.tokens, cost = spend.cost + excluded.cost,
             last_request_id = excluded.last_request_id",
        )?
        .execute(params![account, signed(amount.tokens), amount.cost, signed(last_id)])?;
    }
    Ok(db.commit()?)
}

fn add_to_hour(
    db: &Connection,
    hour: i64,
    model: &str,
    habit: &str,
    tally: &Tally,
) -> Result<(), StoreError> {
    db.prepare_cached(
        "INSERT INTO findings VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
         ON CONFLICT (hour, model, habit) DO UPDATE SET
             requests = findings.requests + excluded.requests,
             avoidable_tokens = findings.avoidable_tokens + excluded.avoidable_tokens,
             avoidable_cost = COALESCE(findings.avoidable_cost + excluded.avoidable_cost,
                                       findings.avoidable_cost, excluded.avoidable_cost),
             predicted = findings.predicted + excluded.predicted,
             repairable = findings.repairable + excluded.repairable,
             repaired = findings.repaired + excluded.repaired,
             last_request_id = excluded.last_request_id",
    )?
    .execute(params![
        hour,
        model,
        habit,
        serde_json::to_string(&tally.cause)?,
        serde_json::to_string(&tally.location)?,
        signed(tally.requests),
        signed(tally.avoidable_tokens),
        tally.avoidable_cost,
        signed(tally.predicted_requests),
        signed(tally.repairable_requests),
        signed(tally.repaired_requests),
        signed(tally.last_request_id),
    ])?;
    Ok(())
}

/// Removes some of what is past retention, and says whether that was all of it.
pub(super) fn sweep(db: &Connection, retention: Retention, now: Timestamp) -> Result<bool, StoreError> {
    let oldest = now.as_microsecond() - i64::from(retention.days) * 24 * HOUR;
    let first_surplus: Option<i64> = db
        .query_row(
            "SELECT id FROM requests ORDER BY id DESC LIMIT 1 OFFSET $1",
            [retention.max_requests],
            |row| row.get(0),
        )
        .optional()?;
    let removed = db.execute(
        "DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE id <= $1 ORDER BY id LIMIT $2)",
        [first_surplus.unwrap_or(0).max(oldest), SWEEP_STEP],
    )?;
    db.execute("DELETE FROM findings WHERE hour < $1", [oldest / HOUR])?;
    db.execute("DELETE FROM spend WHERE last_request_id < $1", [oldest])?;
    Ok((removed as i64) < SWEEP_STEP)
}

/// The rows of a query that selects one column of JSON.
fn documents<T: DeserializeOwned>(
    db: &Connection,
    query: &str,
    params: impl Params,
) -> Result<Vec<T>, StoreError> {
    let mut query = db.prepare_cached(query)?;
    let rows = query.query_map(params, |row| row.get::<_, String>(0))?;
    rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn unsigned(number: i64) -> u64 {
    number.try_into().unwrap_or(0)
}
