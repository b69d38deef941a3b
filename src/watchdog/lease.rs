use serde::{Deserialize, Serialize};

use crate::evidence::{CallId, Moment, Policy};

/// The time that an open tool, subagent or background job may stay quiet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub call: CallId,
    pub renewed: Moment,
    pub until: Moment,
    pub cap: Moment,
}

impl Lease {
    pub fn open(call: CallId, declared_secs: Option<u64>, at: Moment, policy: &Policy) -> Self {
        let cap = at.plus_secs(policy.tool_lease_cap_secs.get());
        let secs = policy.tool_lease_secs.get().max(declared_secs.unwrap_or(0));
        Self { call, renewed: at, until: at.plus_secs(secs).earlier(cap), cap }
    }

    pub fn renew(&mut self, at: Moment, policy: &Policy) {
        self.renewed = at;
        self.until = self.until.later(at.plus_secs(policy.tool_lease_renewal_secs.get())).earlier(self.cap);
    }
}
