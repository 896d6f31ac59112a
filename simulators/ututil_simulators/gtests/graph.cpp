// The bodies of ge::Operator.
namespace ge {
struct Operator::Node {
    struct Port {
        std::string name;
        bool is_present;  // an optional input is not, until it is described
        TensorDesc description;
        std::shared_ptr<Node> source;
    };
    using Ports = std::vector<Port>;

    static Port* Named(Ports& ports, const std::string& name)
    {
        auto found = std::find_if(ports.begin(), ports.end(), [&](Port& port) { return port.name == name; });
        return found == ports.end() ? nullptr : &*found;
    }
    static Port* At(Ports& ports, size_t index) { return index < ports.size() ? &ports[index] : nullptr; }
    static TensorDesc Read(Port* port) { return port && port->is_present ? port->description : TensorDesc(); }
    static graphStatus Write(Port* port, const TensorDesc& description)
    {
        return port ? port->description = description, port->is_present = true, GRAPH_SUCCESS : GRAPH_FAILED;
    }
    static graphStatus Constant(Port* port, Tensor& data)
    {
        Operator source;
        return port && (source.node_ = port->source) ? source.GetAttr("value", data) : GRAPH_FAILED;
    }

    std::string name, type;
    Ports inputs, outputs;
    std::map<std::string, ututil::AttributeValue> attributes;
};

Operator::Operator(const std::string& name, const std::string& type) : node_(new Node{name, type}) {}
std::string Operator::GetName() const { return node_->name; }
std::string Operator::GetOpType() const { return node_->type; }

#define SIDE(Side, ports)                                                                                                  \
    size_t Operator::Get##Side##sSize() const                                                                              \
    {                                                                                                                      \
        return std::count_if(ports.begin(), ports.end(), [](auto& port) { return port.is_present; });                      \
    }                                                                                                                      \
    TensorDesc Operator::Get##Side##Desc(const std::string& name) const { return Node::Read(Node::Named(ports, name)); }   \
    TensorDesc Operator::Get##Side##Desc(uint32_t index) const { return Node::Read(Node::At(ports, index)); }              \
    graphStatus Operator::Update##Side##Desc(const std::string& name, const TensorDesc& given)                             \
    {                                                                                                                      \
        return Node::Write(Node::Named(ports, name), given);                                                               \
    }                                                                                                                      \
    graphStatus Operator::Update##Side##Desc(uint32_t index, const TensorDesc& given)                                      \
    {                                                                                                                      \
        return Node::Write(Node::At(ports, index), given);                                                                 \
    }                                                                                                                      \
    bool Operator::Declare##Side(const std::string& name, bool is_optional) { return ports.push_back({name, !is_optional}), true; }
SIDE(Input, node_->inputs) SIDE(Output, node_->outputs)
#undef SIDE

graphStatus Operator::TryGetInputDesc(const char* name, TensorDesc& description) const
{
    Node::Port* port = Node::Named(node_->inputs, name);
    return port && port->is_present ? description = port->description, GRAPH_SUCCESS : GRAPH_FAILED;
}

Operator& Operator::SetInput(const std::string& name, const Operator& source)
{
    if (Node::Port* port = Node::Named(node_->inputs, name)) Node::Write(port, source.GetOutputDesc(0)), port->source = source.node_;
    return *this;
}

graphStatus Operator::GetInputConstData(const std::string& name, Tensor& data) const { return Node::Constant(Node::Named(node_->inputs, name), data); }
graphStatus Operator::GetInputConstData(uint32_t index, Tensor& data) const { return Node::Constant(Node::At(node_->inputs, index), data); }

std::map<std::string, std::string> Operator::GetAllAttrNamesAndTypes() const
{
    std::map<std::string, std::string> kinds;
    for (auto& [name, value] : node_->attributes) kinds[name] = value.kind;
    return kinds;
}

void Operator::Keep(const std::string& name, const ututil::AttributeValue& value) { node_->attributes[name] = value; }

const void* Operator::Find(const std::string& name, const char* kind) const
{
    auto found = node_->attributes.find(name);
    return found != node_->attributes.end() && !std::strcmp(found->second.kind, kind) ? found->second.held.get() : nullptr;
}
}  // namespace ge
