-- The cluster's script: which node has which room, and the copies of rooms that Redis keeps. The
-- files of this folder are joined in the order that `store.rs` gives. Redis runs each call atomically.
--
-- KEYS: every key that the call may touch. ARGV: the prefix of all keys, the operation, the calling
-- node, the epoch that it last saw, the number of its connection, and then the operation's own
-- arguments. A reply is a list of strings, of which the first is a status.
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
--   rooms        room id -> node, or '' for a room that waits for one
--   names        name -> room id. A name that is taken for only one version of a game is followed by
--                a line break and that version
--   name_of      room id -> name
--   name_order   the same names, sorted, to find all versions that have a name
--   listings     room id -> its encoded Listing
--   feed         a stream of the changes to listings
--   sequence     the number of the last change in feed
--   saved        room id -> a room that a stopping node saved
--   saved_names  room id -> the name of a room that is saved or has a journal
--   orphans      the ids of the saved rooms, which wait for a node to adopt them
--   inbox:NODE   a stream of other nodes' messages to the node
--   lock:WHAT    the token of whoever holds that lock
--
-- Nodes from before there were journals know none of the following, and never change them.
--
--   first_seen       node -> the time of its first heartbeat
--   last_seen        node -> the time of its last heartbeat
--   has_folder       node -> 1, if it has a state folder
--   journal:ID       a list: the room whole, and then its changes. `journal/format.rs` has the bytes
--   journals         room id -> its journal's writer, times and epoch
--   journal_writers  'NODE:ID' for each journal that a node is writing, sorted
--   journal_epoch    the epoch in which the journals' rooms were last put in `rooms`
--   abandoned        the ids of the rooms whose journal has no writer, which wait for a node
--   reserved_until   room id -> until when a waiting room is held for the copy in some node's folder
--   saved_folders    room id -> who saved it and when, and how its bytes start, if a folder has it too
--   generations      room id -> its generation, which rises when it leaves a node. It outlasts the room
--   generation_times room id -> when that last rose, or the room ended
--   revivals         room id -> the epoch in which a copy from before a loss of Redis's data was
--                    registered, and then ' changed' once that has gone on. It goes with the generation
--   forgotten_until  the newest such time of an ended room that has been removed from those two
--   feed_mark        the feed's `sequence` and the `time` at its last trim, and the `bytes` added since
--   probe            never exists. A write to it tells whether Redis is full
--   users            app id and user -> where that user is online, as `users.lua` describes
--   node_users       'NODE:USER' for each of those, sorted
--   user_nodes       the nodes that may have some
--   user_epoch       the epoch that those three belong to

local prefix, operation, me, known_epoch, connection = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local FIRST_ARGUMENT = 6
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local operations = {}
local is_full = false

local is_declared = {}
for _, key in ipairs(KEYS) do is_declared[key] = true end

local function call(command, key, ...)
  if not is_declared[prefix .. key] then error('the key ' .. key .. ' is not declared') end
  return redis.call(command, prefix .. key, ...)
end

-- The caller cannot know whose `held` keys a call needs. If it has not declared those of these nodes,
-- this returns the reply that has it call again with them. Nothing may have been changed by then.
local function ask_to_declare(nodes)
  local answer, is_asked = { 'declare' }, {}
  for _, node in ipairs(nodes) do
    if node ~= '' and not is_declared[prefix .. 'held:' .. node] and not is_asked[node] then
      is_asked[node] = true
      table.insert(answer, 'held:' .. node)
    end
  end
  return #answer > 1 and answer
end

-- A full Redis refuses a script's first write if that could take memory, and none after the first.
-- So this learns whether it is full, and then makes a write that it allows. Each operation then
-- refuses for itself what could grow without bound, while leases, trimming and deleting go on.
local function begin_writing()
  local answer = redis.pcall('SET', prefix .. 'probe', '', 'XX')
  if type(answer) == 'table' and answer.err then
    is_full = string.find(answer.err, 'OOM', 1, true) ~= nil
    call('DEL', 'probe')
  end
end

local function lease_left(node)
  return (tonumber(call('ZSCORE', 'leases', node)) or 0) - now
end

local function is_live(node)
  return node and node ~= '' and lease_left(node) > 0
end

local function other_live_nodes()
  local others = {}
  for _, node in ipairs(call('ZRANGEBYSCORE', 'leases', '(' .. now, '+inf')) do
    if node ~= me then table.insert(others, node) end
  end
  return others
end

local function is_settling()
  return call('EXISTS', 'settling') == 1
end

