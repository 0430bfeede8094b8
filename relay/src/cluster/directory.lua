-- The cluster's directory. Each call is one atomic step.
--
-- ARGV: the prefix of all keys, the operation, the calling node, the epoch that it knows, the number
-- of its connection, and then the operation's own arguments. Every answer is a list of strings.
--
--   epoch        Names this run of Redis and its data. Nodes register again when it changes.
--   settling     Exists while they do. No name is given out, and no node is taken for dead.
--   leases       node -> when its lease ends, by Redis's clock
--   nodes        node -> its URL and load
--   urls         node -> its URL alone
--   links        node -> its present connection, so that a call that it gave up on does nothing
--   held:NODE    the ids of its rooms
--   rooms        id -> node, or '' for a saved room
--   names        name -> id, and name_of the reverse. A line break and the game's version follow a
--                name that is taken for that version alone
--   name_order   the same names in order, so that the versions of one lie together
--   listings     id -> its entry in the lobby
--   feed         each change of listings, numbered by sequence
--   saved        id -> a frozen room; saved_names has its name, and orphans is the set of their ids
--   inbox:NODE   what other nodes ask of it, and answer it
--   lock:WHAT    who has a turn

local prefix, operation, me, known_epoch, link = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local FIRST = 6
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function call(command, key, ...)
  return redis.call(command, prefix .. key, ...)
end

local function lease_left(node)
  return (tonumber(call('ZSCORE', 'leases', node)) or 0) - now
end

local function is_settling()
  return call('EXISTS', 'settling') == 1
end

-- With no id, it tells the nodes that the list of them has changed.
local function announce(id, listing)
  local number = string.format('0-%d', call('INCR', 'sequence'))
  call('XADD', 'feed', 'MAXLEN', '~', 50000, number, 'id', id, 'listing', listing)
end

local function list(id, listing)
  if listing == '' then
    if call('HDEL', 'listings', id) == 1 then announce(id, '') end
  elseif call('HGET', 'listings', id) ~= listing then
    call('HSET', 'listings', id, listing)
    announce(id, listing)
  end
end

local function drop_name(id)
  local name = call('HGET', 'name_of', id)
  if name and call('HGET', 'names', name) == id then
    call('HDEL', 'names', name)
    call('ZREM', 'name_order', name)
  end
  call('HDEL', 'name_of', id)
end

-- Gives a room to a node, to nobody if that is '', or forgets it if that is nil.
local function assign(id, node)
  local owner = call('HGET', 'rooms', id)
  if owner == node then return end
  if owner == '' then
    call('HDEL', 'saved', id)
    call('HDEL', 'saved_names', id)
    call('SREM', 'orphans', id)
  elseif owner then
    call('SREM', 'held:' .. owner, id)
  end
  if node then
    call('HSET', 'rooms', id, node)
    call('SADD', node == '' and 'orphans' or 'held:' .. node, id)
  else
    call('HDEL', 'rooms', id)
    drop_name(id)
    list(id, '')
  end
end

local function take_name(id, name)
  local holder = call('HGET', 'names', name)
  if holder == id then return true end
  if holder then
    local owner = call('HGET', 'rooms', holder)
    -- After a restart of Redis, what it has saved may be older than a room that is running.
    if owner == '' and not is_settling() then return false end
    if owner and owner ~= '' and lease_left(owner) > 0 then return false end
    drop_name(holder)
    list(holder, '')
  end
  drop_name(id)
  call('HSET', 'names', name, id)
  call('ZADD', 'name_order', 0, name)
  call('HSET', 'name_of', id, name)
  return true
end

-- Whatever a restarted Redis has may be out of date. Only saved rooms have no other home.
local function start_over()
  for _, node in ipairs(call('ZRANGE', 'leases', 0, -1)) do call('UNLINK', 'held:' .. node) end
  for _, key in ipairs({ 'leases', 'nodes', 'urls', 'links', 'rooms', 'names', 'name_of', 'name_order', 'listings', 'feed', 'sequence' }) do
    call('UNLINK', key)
  end
  for _, id in ipairs(call('SMEMBERS', 'orphans')) do
    assign(id, '')
    local name = call('HGET', 'saved_names', id)
    if name then take_name(id, name) end
  end
end

-- Forgets some of a dead node's rooms, and says whether there is more to do.
local function reap()
  local node = call('ZRANGEBYSCORE', 'leases', '-inf', now, 'LIMIT', 0, 1)[1]
  if not node then return false end
  for _, id in ipairs(call('SPOP', 'held:' .. node, 500)) do assign(id, nil) end
  if call('EXISTS', 'held:' .. node) == 0 then
    call('ZREM', 'leases', node)
    call('HDEL', 'nodes', node)
    call('HDEL', 'urls', node)
    call('HDEL', 'links', node)
  end
  return true
end

-- A node at the caller's own address is its earlier run, which left its rooms in the state folder.
local function is_rival(owner)
  return owner and owner ~= '' and lease_left(owner) > 0 and call('HGET', 'urls', owner) ~= call('HGET', 'urls', me)
end

local function locate(id)
  local owner = id and call('HGET', 'rooms', id)
  if owner == me then return { 'mine', id } end
  if owner and owner ~= '' and lease_left(owner) > 0 then return { 'at', call('HGET', 'nodes', owner) } end
  if is_settling() then return { 'settling' } end
  return owner == '' and { 'saved', id } or { 'nowhere' }
end

local operations = {}

-- Answers: the epoch, whether the caller's lease had held, for how long it is settling, whether to
-- call again at once, some orphans, and each live node with its lease and state.
function operations.beat(run, fresh, lease, state, has_news, url)
  local epoch = call('GET', 'epoch')
  if not epoch or string.sub(epoch, 1, #run + 1) ~= run .. ':' then
    start_over()
    epoch = run .. ':' .. fresh
    call('SET', 'epoch', epoch)
    call('SET', 'settling', 1, 'PX', lease)
  elseif call('ZCOUNT', 'leases', '(' .. now, '+inf') == 0 and call('ZCOUNT', 'leases', '(0', now) > 0 then
    -- Every lease has run out, so it may be Redis that was away.
    call('SET', 'settling', 1, 'PX', lease)
  end
  -- On a new connection the caller may have missed the very answer that said no.
  local had_held = epoch == known_epoch and lease_left(me) > 0 and call('HGET', 'links', me) == link
  if tonumber(call('HGET', 'links', me) or 0) > tonumber(link) then return { 'stale' } end
  call('ZADD', 'leases', now + lease, me)
  call('HSET', 'nodes', me, state)
  call('HSET', 'urls', me, url)
  call('HSET', 'links', me, link)
  if has_news == '1' or not had_held then announce('', '') end

  local settling = math.max(call('PTTL', 'settling'), 0)
  local has_more = settling == 0 and reap()
  local orphans = settling == 0 and call('SRANDMEMBER', 'orphans', 32) or {}
  local answer = { 'ok', epoch, tostring(had_held), tostring(settling), tostring(has_more), table.concat(orphans, ' ') }
  for _, node in ipairs(call('ZRANGEBYSCORE', 'leases', '(' .. now, '+inf')) do
    for _, part in ipairs({ node, tostring(lease_left(node)), call('HGET', 'nodes', node) }) do
      table.insert(answer, part)
    end
  end
  return answer
end

function operations.leave()
  call('ZADD', 'leases', 0, me)
  reap()
  announce('', '')
  return { 'ok' }
end

function operations.locate_id(id)
  return locate(id)
end

-- Takes three names, and answers for the first that leads to a room.
function operations.locate_name(own, shared, code)
  for _, name in ipairs({ own, shared, code }) do
    local answer = locate(call('HGET', 'names', name))
    if answer[1] ~= 'nowhere' and answer[1] ~= 'settling' then return answer end
  end
  return locate(nil)
end

-- Answers with a version that has a room of this name, if there is one.
function operations.version_with(shared)
  for _, name in ipairs(call('ZRANGEBYLEX', 'name_order', '[' .. shared .. '\n', '(' .. shared .. '\v', 'LIMIT', 0, 8)) do
    if locate(call('HGET', 'names', name))[1] ~= 'nowhere' then return { 'ok', string.sub(name, #shared + 2) } end
  end
  return { 'ok' }
end

function operations.claim(id, name)
  if is_settling() then return { 'settling' } end
  if not take_name(id, name) then return { 'taken' } end
  assign(id, me)
  return { 'ok' }
end

-- Takes a kind and three arguments, again and again. Answers with pairs of a fault and a room's id.
function operations.publish()
  local answer = { 'ok' }
  local function report(fault, id)
    table.insert(answer, fault)
    table.insert(answer, id)
  end
  for at = FIRST, #ARGV, 4 do
    local kind, id, name, data = ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3]
    if kind == 'unlock' then
      if call('GET', 'lock:' .. id) == data then call('DEL', 'lock:' .. id) end
    elseif kind == 'tell' then
      call('XADD', 'inbox:' .. id, 'MAXLEN', '~', 1000, '*', 'note', data)
      call('PEXPIRE', 'inbox:' .. id, 10000)
    else
      local owner = call('HGET', 'rooms', id)
      if kind == 'gone' then
        if owner == me then assign(id, nil) end
      elseif is_rival(owner) then
        report('doubled', id)
      else
        assign(id, me)
        local is_named = name ~= '' and take_name(id, name)
        if name ~= '' and not is_named then report('nameless', id) end
        list(id, is_named and data or '')
      end
    end
  end
  return answer
end

function operations.position()
  return { 'ok', call('GET', 'sequence') or '0' }
end

function operations.lock(what, token, span)
  return call('SET', 'lock:' .. what, token, 'NX', 'PX', span) and operations.position() or { 'taken' }
end

-- Takes an id, a name, whether a party waits for it, and a frozen room, again and again. A party's
-- room stays in the listings, or its other members would be matched elsewhere.
function operations.save()
  for at = FIRST, #ARGV, 4 do
    local id, name = ARGV[at], ARGV[at + 1]
    local owner = call('HGET', 'rooms', id)
    -- If this call was held up, the caller's next run may have the room from the state folder.
    if not owner or owner == me then
      assign(id, '')
      if ARGV[at + 2] ~= 'true' then list(id, '') end
      call('HSET', 'saved', id, ARGV[at + 3])
      if name ~= '' and take_name(id, name) then call('HSET', 'saved_names', id, name) end
    end
  end
  return { 'ok' }
end

function operations.fetch(id)
  local frozen = call('HGET', 'saved', id)
  return frozen and { 'ok', frozen } or { 'taken' }
end

-- It may be repeated by a node that lost the answer. `sum` is the start of what the node fetched, so
-- that it cannot bring back a state that another has run and saved again since.
function operations.adopt(id, sum, name, is_repeat)
  local owner = call('HGET', 'rooms', id)
  if owner ~= me then
    local is_saved = owner == '' and string.sub(call('HGET', 'saved', id), 1, #sum) == sum
    -- Redis has lost it since the fetch, so the caller has the only copy.
    local is_lost = not owner and is_repeat == 'true'
    if not is_saved and not is_lost then return { 'taken' } end
    if is_settling() then return { 'settling' } end
    assign(id, me)
    if is_lost then take_name(id, name) end
  end
  return { 'ok', tostring(call('HEXISTS', 'name_of', id) == 1) }
end

if operation ~= 'beat' then
  local is_current = call('GET', 'epoch') == known_epoch and call('HGET', 'links', me) == link
  if not is_current or lease_left(me) <= 0 then return { 'stale' } end
end
return operations[operation](unpack(ARGV, FIRST, FIRST + 5))
