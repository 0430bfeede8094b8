-- The cluster's directory: which node has which room. Redis runs each call atomically.
--
-- ARGV: the prefix of all keys, the operation, the calling node, the epoch that it last saw, the
-- number of its connection, and then the operation's own arguments. A reply is a list of strings, of
-- which the first is a status.
--
-- Nodes of different versions share these keys during an upgrade, so never rename one. Each node
-- sends its own copy of the script, so the operations' names and replies may change.
--
--   epoch        Changes when Redis restarts or loses its data. Nodes then register their rooms again
--   settling     Exists for one lease while they do. Meanwhile no name is given out, and no node's
--                rooms are forgotten
--   leases       node -> when its lease ends, by Redis's clock
--   nodes        node -> its encoded NodeState: URL and load
--   urls         node -> its URL alone
--   links        node -> the number of its current connection. A late call on an older one is ignored
--   held:NODE    the ids of the node's rooms
--   rooms        room id -> node, or '' for a saved room
--   names        name -> room id. A name that is taken for only one version of a game is followed by
--                a line break and that version
--   name_of      room id -> name
--   name_order   the same names, sorted, to find all versions that have a name
--   listings     room id -> its encoded Listing
--   feed         a stream of the changes to listings
--   sequence     the number of the last change in feed
--   saved        room id -> a room that a stopping node saved
--   saved_names  room id -> the name of a saved room
--   orphans      the ids of the saved rooms, which wait for a node to adopt them
--   inbox:NODE   a stream of other nodes' messages to the node
--   lock:WHAT    the token of whoever holds that lock

local prefix, operation, me, known_epoch, connection = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local FIRST_ARGUMENT = 6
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

-- An empty id tells the nodes that the list of them has changed.
local function append_to_feed(id, listing)
  local number = string.format('0-%d', call('INCR', 'sequence'))
  call('XADD', 'feed', 'MAXLEN', '~', 50000, number, 'id', id, 'listing', listing)
end

local function set_listing(id, listing)
  if listing == '' then
    if call('HDEL', 'listings', id) == 1 then append_to_feed(id, '') end
  elseif call('HGET', 'listings', id) ~= listing then
    call('HSET', 'listings', id, listing)
    append_to_feed(id, listing)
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

-- Assigns a room to a node. The node '' marks the room as saved, and nil forgets it.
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
    set_listing(id, '')
  end
end

-- Returns whether the room has the name afterwards. A dead node's room loses its name.
local function take_name(id, name)
  local holder = call('HGET', 'names', name)
  if holder == id then return true end
  if holder then
    local owner = call('HGET', 'rooms', holder)
    -- A saved room keeps its name, except while settling: a restarted Redis may have loaded an old
    -- snapshot, and the running room is then the newer.
    if owner == '' and not is_settling() then return false end
    if owner and owner ~= '' and lease_left(owner) > 0 then return false end
    drop_name(holder)
    set_listing(holder, '')
  end
  drop_name(id)
  call('HSET', 'names', name, id)
  call('ZADD', 'name_order', 0, name)
  call('HSET', 'name_of', id, name)
  return true
end

-- Drops what a restarted Redis has, as it may be out of date. Saved rooms stay: they are the only copy.
local function reset()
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

-- A node with the caller's own URL does not count: that is the caller's previous process, whose
-- rooms it has restored from the state folder.
local function is_other_live_node(owner)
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

-- Renews the caller's lease. Replies with: the epoch, whether the caller's rooms are still registered,
-- the milliseconds of settling that are left, whether dead nodes' rooms remain to be forgotten, some
-- orphans, and then the id, remaining lease and state of each live node.
function operations.heartbeat(run, nonce, lease, state, has_changed, url)
  local epoch = call('GET', 'epoch')
  if not epoch or string.sub(epoch, 1, #run + 1) ~= run .. ':' then
    reset()
    epoch = run .. ':' .. nonce
    call('SET', 'epoch', epoch)
    call('SET', 'settling', 1, 'PX', lease)
  elseif call('ZCOUNT', 'leases', '(' .. now, '+inf') == 0 and call('ZCOUNT', 'leases', '(0', now) > 0 then
    -- Every lease has run out, so probably Redis was unreachable and the nodes are alive.
    call('SET', 'settling', 1, 'PX', lease)
  end
  -- A new connection always registers again: the reply that asked for it may have been lost.
  local is_registered = epoch == known_epoch and lease_left(me) > 0 and call('HGET', 'links', me) == connection
  if tonumber(call('HGET', 'links', me) or 0) > tonumber(connection) then return { 'stale' } end
  call('ZADD', 'leases', now + lease, me)
  call('HSET', 'nodes', me, state)
  call('HSET', 'urls', me, url)
  call('HSET', 'links', me, connection)
  if has_changed == '1' or not is_registered then append_to_feed('', '') end

  local settling = math.max(call('PTTL', 'settling'), 0)
  local has_more = settling == 0 and reap()
  local orphans = settling == 0 and call('SRANDMEMBER', 'orphans', 32) or {}
  local answer = { 'ok', epoch, tostring(is_registered), tostring(settling), tostring(has_more), table.concat(orphans, ' ') }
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
  append_to_feed('', '')
  return { 'ok' }
end

function operations.locate_id(id)
  return locate(id)
end

-- Tries the name within the caller's game version, the name across versions, and the name as a code.
function operations.locate_name(own, shared, code)
  for _, name in ipairs({ own, shared, code }) do
    local answer = locate(call('HGET', 'names', name))
    if answer[1] ~= 'nowhere' and answer[1] ~= 'settling' then return answer end
  end
  return locate(nil)
end

-- Replies with a game version that has a room of this name, if there is one.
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

-- Takes any number of commands, each a kind and three arguments. Replies with pairs of a conflict
-- and a room's id.
function operations.publish()
  local answer = { 'ok' }
  local function report(conflict, id)
    table.insert(answer, conflict)
    table.insert(answer, id)
  end
  for at = FIRST_ARGUMENT, #ARGV, 4 do
    local kind, id, name, data = ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3]
    if kind == 'unlock' then
      if call('GET', 'lock:' .. id) == data then call('DEL', 'lock:' .. id) end
    elseif kind == 'send' then
      call('XADD', 'inbox:' .. id, 'MAXLEN', '~', 1000, '*', 'note', data)
      call('PEXPIRE', 'inbox:' .. id, 10000)
    else
      local owner = call('HGET', 'rooms', id)
      if kind == 'gone' then
        if owner == me then assign(id, nil) end
      elseif is_other_live_node(owner) then
        report('runs_elsewhere', id)
      else
        assign(id, me)
        local is_named = name ~= '' and take_name(id, name)
        if name ~= '' and not is_named then report('name_taken', id) end
        set_listing(id, is_named and data or '')
      end
    end
  end
  return answer
end

function operations.position()
  return { 'ok', call('GET', 'sequence') or '0' }
end

function operations.lock(what, token, ttl)
  return call('SET', 'lock:' .. what, token, 'NX', 'PX', ttl) and operations.position() or { 'taken' }
end

-- Takes any number of rooms, each as its id, its name, whether it holds seats for a party, and its
-- bytes. A party's room stays listed, or the party's other members would be matched elsewhere.
function operations.save()
  for at = FIRST_ARGUMENT, #ARGV, 4 do
    local id, name = ARGV[at], ARGV[at + 1]
    local owner = call('HGET', 'rooms', id)
    -- If this call was delayed, the caller's next process may be running the room already, from the
    -- state folder.
    if not owner or owner == me then
      assign(id, '')
      if ARGV[at + 2] ~= 'true' then set_listing(id, '') end
      call('HSET', 'saved', id, ARGV[at + 3])
      if name ~= '' and take_name(id, name) then call('HSET', 'saved_names', id, name) end
    end
  end
  return { 'ok' }
end

function operations.fetch(id)
  local saved = call('HGET', 'saved', id)
  return saved and { 'ok', saved } or { 'taken' }
end

-- Assigns a saved room to the caller, who repeats the call if the reply is lost. `checksum` is the
-- first bytes of what the caller fetched. It stops the caller from restoring an old state of a room
-- that another node has run and saved again since.
function operations.adopt(id, checksum, name, is_repeat)
  local owner = call('HGET', 'rooms', id)
  if owner ~= me then
    local is_saved = owner == '' and string.sub(call('HGET', 'saved', id), 1, #checksum) == checksum
    -- Redis has lost it since the fetch, so the caller has the only copy.
    local is_lost = not owner and is_repeat == 'true'
    if not is_saved and not is_lost then return { 'taken' } end
    if is_settling() then return { 'settling' } end
    assign(id, me)
    if is_lost then take_name(id, name) end
  end
  return { 'ok', tostring(call('HEXISTS', 'name_of', id) == 1) }
end

if operation ~= 'heartbeat' then
  local is_current = call('GET', 'epoch') == known_epoch and call('HGET', 'links', me) == connection
  if not is_current or lease_left(me) <= 0 then return { 'stale' } end
end
return operations[operation](unpack(ARGV, FIRST_ARGUMENT, FIRST_ARGUMENT + 5))
