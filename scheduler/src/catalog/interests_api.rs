//! The `outrider.v1.Interests` service.

use jiff::Timestamp;
use outrider_paper::ArxivId;
use outrider_proto::store::{Interest, Store};
use outrider_proto::text::one_line;
use outrider_proto::v1::{self, interests_server};
use tonic::{Request, Response, Status};
use uuid::Uuid;

use crate::api::{Reply, failure};

const MAX_CONTEXT_CHARS: usize = 20_000;
/// As JSON within JSON, it must fit a NATS message.
const MAX_PROFILE_BYTES: usize = 400_000;

pub struct InterestsApi(pub Store);

#[tonic::async_trait]
impl interests_server::Interests for InterestsApi {
    async fn create(&self, request: Request<v1::CreateInterestRequest>) -> Reply<v1::Interest> {
        let request = request.into_inner();
        let interest = Interest {
            id: Uuid::new_v4(),
            name: checked_name(&request.name)?,
            context: checked_context(&request.context)?,
            daily_count: checked_count(request.daily_count.unwrap_or(2))?,
            active: !request.inactive,
            created_at: Timestamp::now(),
            repo: request.repo.map(|repo| one_line(&repo, 4_096)),
            profile: request.profile.map(checked_profile).transpose()?,
            merged: Vec::new(),
            closed: Vec::new(),
        };
        require_subject(&interest.context, &interest)?;
        self.0.interests.insert(&interest).await.map_err(failure)?;
        Ok(Response::new(shown(interest)))
    }

    async fn get(&self, request: Request<v1::InterestRequest>) -> Reply<v1::Interest> {
        Ok(Response::new(shown(
            find(&self.0, &request.get_ref().interest).await?,
        )))
    }

    async fn list(&self, _: Request<v1::ListInterestsRequest>) -> Reply<v1::InterestList> {
        let interests = self.0.interests.list().await.map_err(failure)?;
        let interests = interests.into_iter().map(shown).collect();
        Ok(Response::new(v1::InterestList { interests }))
    }

    async fn update(&self, request: Request<v1::UpdateInterestRequest>) -> Reply<v1::Interest> {
        let request = request.into_inner();
        let interest = find(&self.0, &request.interest).await?;
        let context = request
            .context
            .as_deref()
            .map(checked_context)
            .transpose()?;
        require_subject(context.as_ref().unwrap_or(&interest.context), &interest)?;
        let daily_count = request.daily_count.map(checked_count).transpose()?;
        if let Some(name) = &request.name {
            self.0
                .interests
                .rename(&interest, &checked_name(name)?)
                .await
                .map_err(failure)?;
        }
        let change = |stored: &mut Interest| {
            if let Some(context) = &context {
                stored.context.clone_from(context);
            }
            stored.daily_count = daily_count.unwrap_or(stored.daily_count);
            stored.active = request.active.unwrap_or(stored.active);
        };
        let updated = self
            .0
            .interests
            .update(interest.id, change)
            .await
            .map_err(failure)?;
        Ok(Response::new(shown(
            updated.ok_or_else(|| no_such(&request.interest))?,
        )))
    }

    async fn delete(&self, request: Request<v1::InterestRequest>) -> Reply<v1::Interest> {
        let interest = find(&self.0, &request.get_ref().interest).await?;
        self.0
            .interests
            .delete(interest.id)
            .await
            .map_err(failure)?;
        Ok(Response::new(shown(interest)))
    }
}

pub async fn find(store: &Store, name_or_id: &str) -> Result<Interest, Status> {
    let found = store.interests.find(name_or_id).await.map_err(failure)?;
    found.ok_or_else(|| no_such(name_or_id))
}

fn no_such(typed: &str) -> Status {
    Status::not_found(format!(
        "There is no interest `{}`. See `outrider interests list`.",
        one_line(typed, 60)
    ))
}

fn require(is_so: bool, otherwise: impl Into<String>) -> Result<(), Status> {
    is_so
        .then_some(())
        .ok_or_else(|| Status::invalid_argument(otherwise))
}

fn require_subject(context: &str, interest: &Interest) -> Result<(), Status> {
    require(
        !context.is_empty() || interest.profile.is_some(),
        "The context is empty. Say in a few sentences what you want papers about.",
    )
}

fn checked_name(typed: &str) -> Result<String, Status> {
    let (name, most) = (typed.trim(), Interest::MAX_NAME_CHARS);
    require(
        (1..=most).contains(&name.chars().count()) && !name.contains(char::is_control),
        format!("Give the interest a name of 1 to {most} characters, on one line."),
    )?;
    require(
        name.parse::<Uuid>().is_err(),
        "That name would be taken for an id. Choose another.",
    )?;
    Ok(name.into())
}

pub fn checked_context(typed: &str) -> Result<String, Status> {
    require(
        typed.chars().count() <= MAX_CONTEXT_CHARS,
        format!("The context is over {MAX_CONTEXT_CHARS} characters. Shorten it."),
    )?;
    Ok(typed.trim().into())
}

fn checked_count(count: u32) -> Result<u32, Status> {
    require(
        (1..=10).contains(&count),
        "Give a daily count from 1 to 10.",
    )
    .map(|()| count)
}

fn checked_profile(json: String) -> Result<String, Status> {
    require(
        json.len() <= MAX_PROFILE_BYTES,
        format!(
            "The profile is over {MAX_PROFILE_BYTES} bytes. Make it with `outrider interests from-repo`."
        ),
    )?;
    super::read_profile(&json).map(|_| json).map_err(failure)
}

fn shown(interest: Interest) -> v1::Interest {
    let ids = |ids: &[ArxivId]| ids.iter().map(ArxivId::to_string).collect();
    v1::Interest {
        id: interest.id.to_string(),
        name: interest.name,
        context: interest.context,
        daily_count: interest.daily_count,
        active: interest.active,
        repo: interest.repo,
        merged: ids(&interest.merged),
        closed: ids(&interest.closed),
        created_at: format!("{:.0}", interest.created_at),
    }
}
