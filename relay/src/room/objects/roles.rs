//! Ownership, state authority and input authority.

use roomwire_protocol::{
    ActorId, Error, ErrorCode, Group, Message, ObjectId, Presence, RelayMessage, Roles,
    RolesChange, Transfer,
};

use super::{OBJECTS_PER_MESSAGE, Object};
use crate::room::Room;
use crate::room::delivery::Kind;

fn is_fixed(id: ObjectId) -> Error {
    Error::new(ErrorCode::Forbidden, format!("object {id} was spawned with a fixed owner"))
}

impl Room {
    /// Works out the roles that follow from who is there.
    fn resolved(&self, mut roles: Roles) -> Roles {
        let presence = |actor: Option<ActorId>| self.seats.get(actor?).map(|seat| seat.presence);
        roles.owner = roles.owner.filter(|_| presence(roles.owner).is_some());
        roles.input_authority =
            roles.input_authority.filter(|_| presence(roles.input_authority).is_some());
        roles.input_lapsed =
            presence(roles.input_authority).is_some_and(|presence| presence != Presence::Active);
        let owner = roles.owner.filter(|_| presence(roles.owner) == Some(Presence::Active));
        // In an empty room the role stays with the departed until somebody comes.
        let authority = owner.or(self.master.actor).unwrap_or(roles.state_authority);
        roles.epoch +=
            u64::from(std::mem::replace(&mut roles.state_authority, authority) != authority);
        roles
    }

    pub(super) fn first_roles(
        &self,
        spawner: ActorId,
        for_room: bool,
        epoch: Option<u64>,
        input: Option<ActorId>,
        group: Option<Group>,
    ) -> Result<Roles, Error> {
        if for_room {
            self.require_room_writer(spawner, epoch)?;
        }
        input.map(|input| self.seats.named(input)).transpose()?;
        let mut roles = Roles::new(spawner, (!for_room).then_some(spawner));
        (roles.input_authority, roles.group) = (input, group);
        roles = self.resolved(roles);
        roles.epoch = 1;
        Ok(roles)
    }

    /// Brings every object's roles up to date, after a change of presence or of master.
    pub(in crate::room) fn review_roles(&mut self) {
        self.effort += 2 * self.objects.all.len();
        let changes = self.objects.all.iter().filter_map(|(&id, object)| {
            let roles = self.resolved(object.roles);
            (roles != object.roles).then_some(RolesChange { object: id, roles })
        });
        for changes in changes.collect::<Vec<_>>().chunks(OBJECTS_PER_MESSAGE) {
            self.install(changes);
        }
    }

    fn change_roles(&mut self, id: ObjectId, change: impl FnOnce(&mut Roles)) -> Result<(), Error> {
        let before = self.objects.named(id)?.roles;
        let mut roles = before;
        change(&mut roles);
        if roles != before {
            self.install(&[RolesChange { object: id, roles: self.resolved(roles) }]);
        }
        Ok(())
    }

    fn install(&mut self, changes: &[RolesChange]) {
        self.broadcast(&RelayMessage::Roles { changes: changes.to_vec() });
        for &RolesChange { object: id, roles } in changes {
            if let Some(object) = self.objects.all.get_mut(&id) {
                let before = std::mem::replace(&mut object.roles, roles);
                self.follow_roles(id, &before);
            }
        }
    }

    pub(super) fn claim(
        &mut self,
        actor: ActorId,
        id: ObjectId,
        from: Option<ActorId>,
    ) -> Result<(), Error> {
        let object = self.objects.named(id)?;
        let Roles { owner, state_authority: authority, .. } = object.roles;
        match object.rules.transfer {
            _ if owner == Some(actor) => Ok(()),
            Transfer::Takeover if owner != from => Err(Error::new(
                ErrorCode::Conflict,
                format!("object {id} changed owner before this claim came"),
            )),
            Transfer::OnRequest if authority != actor => {
                let request = RelayMessage::Claimed { object: id, by: actor }.to_bytes();
                let readers = self.readers(|seat| seat.actor == authority);
                self.delivery.send(Kind::Event, self.cause, readers, &request);
                Ok(())
            }
            Transfer::Takeover | Transfer::OnRequest => {
                self.change_roles(id, |roles| roles.owner = Some(actor))
            }
            _ => Err(is_fixed(id)),
        }
    }

    pub(super) fn give(
        &mut self,
        actor: ActorId,
        id: ObjectId,
        to: Option<ActorId>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        if self.object_to_write(actor, id, epoch)?.rules.transfer == Transfer::Fixed {
            return Err(is_fixed(id));
        }
        match to {
            Some(to) => _ = self.seats.named(to)?,
            None if self.objects.named(id)?.is_endorsed => {}
            None => {
                self.require_room_writer(actor, None)?;
                self.objects.named_mut(id)?.is_endorsed = true;
            }
        }
        self.change_roles(id, |roles| roles.owner = to)
    }

    pub(super) fn set_input(
        &mut self,
        actor: ActorId,
        id: ObjectId,
        to: Option<ActorId>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        let Object { rules, roles, .. } = self.objects.named(id)?;
        let (holder, is_open) =
            (roles.input_authority, rules.open_input || roles.state_authority == actor);
        let is_for_itself = epoch.is_none() && to.is_none_or(|to| to == actor);
        if !is_for_itself {
            self.object_to_write(actor, id, epoch)?;
            to.map(|to| self.seats.named(to)).transpose()?;
        } else if to != holder && !is_open {
            let why =
                format!("object {id} was not spawned with open input; ask its state authority");
            return Err(Error::new(ErrorCode::Forbidden, why));
        } else if let Some(holder) = holder.filter(|&holder| holder != actor) {
            let code = if to.is_some() { ErrorCode::Conflict } else { ErrorCode::Forbidden };
            return Err(Error::new(
                code,
                format!("actor {holder} has the input authority of object {id}"),
            ));
        }
        self.change_roles(id, |roles| roles.input_authority = to)
    }

    pub(super) fn set_group(
        &mut self,
        actor: ActorId,
        id: ObjectId,
        group: Option<Group>,
        epoch: Option<u64>,
    ) -> Result<(), Error> {
        self.object_to_write(actor, id, epoch)?;
        self.change_roles(id, |roles| roles.group = group)
    }
}
