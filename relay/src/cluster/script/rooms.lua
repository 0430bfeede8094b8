-- Who has a room, its name and its journal.

-- An ended room's generation is kept for this many milliseconds, unless there are more than this many.
local GENERATION_TIME, MOST_ENDED_GENERATIONS = 30 * 24 * 60 * 60 * 1000, 50000

-- How many bytes at its start tell one saved room from any other. They end with its checksum.
local CHECKSUMMED_HEAD = 52

local function owner_of(id)
  return call('HGET', 'rooms', id)
end

-- The owners of the rooms whose ids are in ARGV, from `first` in steps of `step`.
local function owners_of_arguments(first, step)
  local owners = {}
  for at = first, #ARGV, step do table.insert(owners, owner_of(ARGV[at]) or '') end
  return owners
end

local function has_journal(id)
  return call('HEXISTS', 'journals', id) == 1
end

-- `writer` is '' if it has none. `ran_for` is how long the room ran after it was written whole, as of
-- the last change of writer, and `started` is such that it has now run for `now - started`.
local function read_journal(id)
  local text = call('HGET', 'journals', id)
  if not text then return nil end
  local writer, started, ran_for, epoch = string.match(text, '^(%d*) (%d+) (%d+) (%S*)')
  return { writer = writer, started = tonumber(started), ran_for = tonumber(ran_for), epoch = epoch }
end

local function store_journal(id, journal)
  call('HSET', 'journals', id, string.format('%s %.0f %.0f %s', journal.writer, journal.started, journal.ran_for, journal.epoch))
  if journal.writer == '' then
    call('SADD', 'abandoned', id)
  else
    call('ZADD', 'journal_writers', 0, journal.writer .. ':' .. id)
  end
end

local function unlist_journal(id, journal)
  if journal.writer == '' then
    call('SREM', 'abandoned', id)
  else
    call('ZREM', 'journal_writers', journal.writer .. ':' .. id)
  end
end

-- A room's timers count up to its writer's last heartbeat, and stand still until it has another.
local function set_writer(id, node)
  local journal = read_journal(id)
  if not journal or journal.writer == node then return end
  unlist_journal(id, journal)
  if journal.writer ~= '' then
    local last_seen = tonumber(call('ZSCORE', 'last_seen', journal.writer)) or 0
    journal.ran_for = math.max(last_seen - journal.started, journal.ran_for)
  end
  journal.writer = node
  journal.started = now - journal.ran_for
  store_journal(id, journal)
end

local function drop_journal(id)
  local journal = read_journal(id)
  if not journal then return end
  unlist_journal(id, journal)
  call('HDEL', 'journals', id)
  call('HDEL', 'saved_names', id)
  call('UNLINK', 'journal:' .. id)
end

local function start_journal(id, whole)
  drop_journal(id)
  call('RPUSH', 'journal:' .. id, whole)
  store_journal(id, { writer = me, started = now, ran_for = 0, epoch = known_epoch })
  local name = call('HGET', 'name_of', id)
  if name then call('HSET', 'saved_names', id, name) end
end

local function drop_name(id)
  local name = call('HGET', 'name_of', id)
  if name and call('HGET', 'names', name) == id then
    call('HDEL', 'names', name)
    call('ZREM', 'name_order', name)
  end
  call('HDEL', 'name_of', id)
end

-- Assigns a room to a node. The node '' has the room wait for one, and nil forgets it.
local function assign(id, node)
  if node then set_writer(id, node) end
  local owner = owner_of(id)
  if owner == node then return end
  if owner == '' then
    call('HDEL', 'reserved_until', id)
    call('HDEL', 'saved_folders', id)
    if call('HDEL', 'saved', id) == 1 then call('HDEL', 'saved_names', id) end
    call('SREM', 'orphans', id)
  elseif owner then
    call('SREM', 'held:' .. owner, id)
  end
  if node then
    call('HSET', 'rooms', id, node)
    if node ~= '' then call('SADD', 'held:' .. node, id) end
  else
    call('HDEL', 'rooms', id)
    -- A node that handed it over may have gone on writing its folder after the generation rose.
    call('ZADD', 'generation_times', 'XX', now, id)
    drop_name(id)
    set_listing(id, '')
  end
end

-- Returns whether the room has the name afterwards. A dead node's room loses its name, unless it
-- has a journal to go on from.
local function take_name(id, name)
  local holder = call('HGET', 'names', name)
  if holder == id then return true end
  if holder then
    local owner = owner_of(holder)
    if is_live(owner) then return false end
    -- A waiting room keeps its name, except while settling: a restarted Redis may have loaded an old
    -- snapshot, and the running room is then the newer.
    if (owner == '' or has_journal(holder)) and not is_settling() then return false end
    drop_name(holder)
    set_listing(holder, '')
  end
  drop_name(id)
  call('HSET', 'names', name, id)
  call('ZADD', 'name_order', 0, name)
  call('HSET', 'name_of', id, name)
  return true
end

-- Has a room that is saved, or has a journal, wait for a node under its name.
local function leave_waiting(id)
  local name = not owner_of(id) and call('HGET', 'saved_names', id)
  assign(id, '')
  set_listing(id, '')
  if name then take_name(id, name) end
end

local function generation_of(id)
  return tonumber(call('HGET', 'generations', id)) or 0
end

local function set_generation(id, generation)
  call('HSET', 'generations', id, generation)
  call('ZADD', 'generation_times', now, id)
end

local function forget_old_generations()
  local excess = call('ZCARD', 'generation_times') - MOST_ENDED_GENERATIONS - call('HLEN', 'rooms')
  local oldest = call('ZRANGEBYSCORE', 'generation_times', '-inf', excess > 0 and now or now - GENERATION_TIME, 'WITHSCORES', 'LIMIT', 0, 200)
  for at = 1, #oldest, 2 do
    local id = oldest[at]
    if owner_of(id) or has_journal(id) then
      call('ZADD', 'generation_times', now, id)
    else
      call('ZREM', 'generation_times', id)
      call('HDEL', 'generations', id)
      call('HDEL', 'revivals', id)
      call('HDEL', 'saved_folders', id)
      call('SET', 'forgotten_until', oldest[at + 1])
    end
  end
end

-- After Redis has lost data, a newer copy of a room than the first may yet turn up. It takes the
-- first one's place only until that has changed, as it would undo the change.
local function has_revival_changed(id)
  return call('HGET', 'revivals', id) == known_epoch .. ' changed'
end

local function note_revival(id)
  if has_revival_changed(id) then return end
  call('HSET', 'revivals', id, known_epoch)
  set_generation(id, generation_of(id))
end

local function note_change(id)
  if call('HGET', 'revivals', id) == known_epoch then call('HSET', 'revivals', id, known_epoch .. ' changed') end
end

-- An older node with the caller's own URL does not count: that is the caller's previous process,
-- whose rooms it has recovered from the state folder.
local function is_other_live_node(node)
  if node == me or not is_live(node) then return false end
  if call('HGET', 'urls', node) ~= call('HGET', 'urls', me) then return true end
  return (tonumber(call('HGET', 'first_seen', node)) or 0) > tonumber(call('HGET', 'first_seen', me))
end

-- A claim is the generation of the caller's copy of a room, and the time when that copy was last
-- known to be the newest. The time is 0 if Redis has never had a copy to give to another node.
local function read_claim(claim)
  local generation, known_at = string.match(claim, '^(%d+) (%d+)$')
  return tonumber(generation), tonumber(known_at)
end

-- Why the caller's copy of a room may not go on, or nil if it may:
--
--   superseded  The room has gone on without it
--   contested   Another node has the same generation, and has been silent since the caller started. It
--               may be the caller's previous process under another URL, which its lease will show
local function find_conflict(id, claim)
  local generation, known_at = read_claim(claim)
  local current, owner = generation_of(id), owner_of(id)
  if generation < current or (generation > current and has_revival_changed(id)) then return 'superseded' end
  if generation == current and is_other_live_node(owner) then
    local last_seen = tonumber(call('ZSCORE', 'last_seen', owner))
    local is_silent = last_seen and last_seen <= tonumber(call('HGET', 'first_seen', me))
    return is_silent and 'contested' or 'superseded'
  end
  -- It may be one of the ended rooms whose generations are forgotten.
  if known_at > 0 and current == 0 and not owner and not has_journal(id) then
    if known_at < (tonumber(call('GET', 'forgotten_until')) or 0) then return 'superseded' end
  end
end

-- The saved room that waits in Redis, if the caller's copy is the same: it is from the folder of the
-- node that saved it, as that was at its stop. An older node may have run the room and saved it anew.
local function saved_from_this_copy(id, claim)
  local mark = call('HGET', 'saved_folders', id)
  if not mark or owner_of(id) ~= '' then return false end
  local saver, stopped_at, head = string.match(mark, '^(%d+) (%d+) (.*)$')
  local generation, known_at = read_claim(claim)
  if saver == me or generation + 1 ~= generation_of(id) or known_at < tonumber(stopped_at) then return false end
  local saved = call('HGET', 'saved', id)
  return saved and string.sub(saved, 1, CHECKSUMMED_HEAD) == head and saved
end

-- Assigns a room to the caller, or else returns the conflict. Its journal's key must be declared.
local function take_room(id, claim)
  local saved = saved_from_this_copy(id, claim)
  if saved then
    -- Redis may have loaded an old snapshot, and a node that adopted the room may have yet to register.
    if is_settling() then return 'contested' end
    set_generation(id, (read_claim(claim)))
    note_revival(id)
    assign(id, me)
    start_journal(id, saved)
    return nil
  end
  local conflict = find_conflict(id, claim)
  if conflict then return conflict end
  local generation, known_at = read_claim(claim)
  if generation > generation_of(id) then set_generation(id, generation) end
  if known_at > 0 and (owner_of(id) or '') == '' then note_revival(id) end
  assign(id, me)
end

